# Run as a script: writes OUTPUT, which defines kernels::templates() from the .cuh files in FOLDER.
file(GLOB_RECURSE names RELATIVE ${FOLDER} ${FOLDER}/*.cuh)
set(rows "")
foreach(name ${names})
  file(READ ${FOLDER}/${name} text)
  string(APPEND rows "      {\"${name}\", R\"template(${text})template\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"kernel_templates/embedded.hpp\"

std::span<const tuned::kernels::Template> tuned::kernels::templates() {
  static constexpr Template kTemplates[] = {
${rows}  };
  return kTemplates;
}
")

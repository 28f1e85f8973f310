# The language level and warnings of every target of this project. A target compiles as one unit, which takes a third of
# the time; so names in anonymous namespaces must differ throughout a folder.
function(tuned_configure target)
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20 CXX_STANDARD_REQUIRED ON CXX_EXTENSIONS OFF CXX_SCAN_FOR_MODULES OFF
    POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON
    UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  # The C structs grow at their end, and a field that is left out is zero by design.
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-unknown-pragmas -Wno-missing-field-initializers)
endfunction()

# Makes the static library tuned_<name> from the sources in the current folder, <name>, or from SOURCES.
# Its headers are included as "<name>/file.hpp", through a link that only its dependants can see,
# so an include against the direction of USES does not compile.
function(tuned_layer)
  cmake_parse_arguments(PARSE_ARGV 0 layer "" "" "SOURCES;USES;PRIVATE_USES")
  set(folder ${CMAKE_CURRENT_SOURCE_DIR})
  get_filename_component(name ${folder} NAME)
  if(NOT layer_SOURCES)
    file(GLOB_RECURSE layer_SOURCES CONFIGURE_DEPENDS ${folder}/*.cpp ${folder}/*.hpp)
  endif()
  set(include_root ${PROJECT_BINARY_DIR}/layers/${name})
  file(MAKE_DIRECTORY ${include_root})
  file(CREATE_LINK ${folder} ${include_root}/${name} SYMBOLIC)

  add_library(tuned_${name} STATIC ${layer_SOURCES})
  tuned_configure(tuned_${name})
  set_target_properties(tuned_${name} PROPERTIES LINKER_LANGUAGE CXX)
  target_include_directories(tuned_${name} PUBLIC ${include_root})
  target_compile_options(tuned_${name} PRIVATE $<$<CONFIG:Release>:-O2>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
    # A warm call copies a dozen small structs, for which the default, rep movs, is slow to start.
    target_compile_options(tuned_${name} PRIVATE $<$<CONFIG:Release>:-mstringop-strategy=libcall>)
  endif()
  target_link_libraries(tuned_${name} PUBLIC ${layer_USES} PRIVATE ${layer_PRIVATE_USES})
endfunction()

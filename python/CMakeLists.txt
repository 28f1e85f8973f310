# Lays out the package in <build>/python/pytuned, so that PYTHONPATH=<build>/python imports it.

# FindPython and nanobind cache what they find, and would go on using it for another interpreter.
if(NOT "${Python_EXECUTABLE}" STREQUAL "${TUNED_CONFIGURED_PYTHON}")
  get_directory_property(cached CACHE_VARIABLES)
  list(FILTER cached INCLUDE REGEX "^(_Python_|NB_|nanobind_DIR)")
  foreach(variable ${cached})
    unset(${variable} CACHE)
  endforeach()
  set(TUNED_CONFIGURED_PYTHON "${Python_EXECUTABLE}" CACHE INTERNAL "")
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
if(NOT TARGET Python::SABIModule)
  # nanobind takes this target as leave to use the stable ABI. On Linux it links nothing, and CMake 3.25 lacks it.
  add_library(Python::SABIModule INTERFACE IMPORTED)
endif()
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind CONFIG REQUIRED HINTS ${nanobind_folder})

set(CMAKE_CXX_STANDARD 20)
file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(pytuned STABLE_ABI NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
target_compile_options(pytuned PRIVATE $<$<CONFIG:Release>:-O2>)
tuned_configure(pytuned)
set_target_properties(pytuned PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/pytuned)
target_link_libraries(pytuned PRIVATE tuned_api tuned_fmt)
# The module's copy of the library must not mix with a libtuned.so in the same process.
target_link_options(pytuned PRIVATE LINKER:--exclude-libs,ALL)

file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} pytuned/*.py)
foreach(module ${modules})
  configure_file(${module} ${module} COPYONLY)
endforeach()

install(TARGETS pytuned tuned_tuner DESTINATION pytuned COMPONENT python EXCLUDE_FROM_ALL)

include(FetchContent)

function(tuned_fail_for_want_of what)
  message(FATAL_ERROR "tuned needs ${what}. On Debian and Ubuntu, run:\n"
                      "  sudo apt-get install libsqlite3-dev libfmt-dev nlohmann-json3-dev libcli11-dev doctest-dev")
endfunction()

# Provides <package>::<package>: the parent project's, the system's, or else the headers alone at a pinned tag.
function(tuned_require package repository tag)
  set(target ${package}::${package})
  if(NOT TARGET ${target})
    find_package(${package} QUIET)
  endif()
  if(TARGET ${target})
    return()
  endif()
  set(address https://github.com/${repository})
  string(TOUPPER FETCHCONTENT_SOURCE_DIR_tuned_${package} given_sources)
  string(TOLOWER tuned_${package}-src fetched)
  if(NOT ${given_sources} AND NOT EXISTS ${FETCHCONTENT_BASE_DIR}/${fetched})
    execute_process(COMMAND git ls-remote ${address} ${tag} TIMEOUT 30 RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET)
    if(failed)
      tuned_fail_for_want_of("${package}, which is not installed and which git cannot fetch")
    endif()
  endif()
  # A SOURCE_SUBDIR that does not exist keeps the package's own targets, options and install rules out of this build.
  FetchContent_Declare(tuned_${package}
    GIT_REPOSITORY ${address} GIT_TAG ${tag} GIT_SHALLOW ON SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(tuned_${package})
  FetchContent_GetProperties(tuned_${package} SOURCE_DIR headers)
  if(IS_DIRECTORY ${headers}/include)
    string(APPEND headers /include)
  endif()
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${headers})
endfunction()

find_package(Threads REQUIRED)
find_package(SQLite3 3.31)
if(NOT SQLite3_FOUND)
  tuned_fail_for_want_of("the development files of SQLite 3.31 or later")
endif()
if(NOT TARGET SQLite3::SQLite3) # older versions of CMake have only the other name
  add_library(SQLite3::SQLite3 ALIAS SQLite::SQLite3)
endif()
tuned_require(fmt fmtlib/fmt 10.2.1)
tuned_require(nlohmann_json nlohmann/json v3.11.3)

add_library(tuned_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt.cpp)
tuned_configure(tuned_fmt)
get_target_property(fmt_headers fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(tuned_fmt SYSTEM PUBLIC ${fmt_headers})
if(NOT fmt_VERSION MATCHES "^([0-9]|10)[.]")
  target_compile_definitions(tuned_fmt PUBLIC FMT_DEPRECATED_HEAVY_CORE) # keeps fmt::format in <fmt/core.h>
endif()

# Only the headers are needed: the driver and NVRTC are opened at run time.
# Sets TUNED_CUDA_INCLUDE_DIR to the first that are new enough. The arguments are folders whose headers are not.
function(tuned_find_cuda_headers)
  list(APPEND CMAKE_IGNORE_PATH ${ARGN})
  find_path(TUNED_CUDA_INCLUDE_DIR nvrtc.h
    HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH
    PATHS /usr/local/cuda /opt/cuda
    PATH_SUFFIXES include)
  set(folder ${TUNED_CUDA_INCLUDE_DIR})
  if(EXISTS ${folder}/cuda.h)
    file(STRINGS ${folder}/cuda.h definition REGEX "^#define CUDA_VERSION ")
    string(REGEX MATCH "[0-9]+" version "${definition}")
    if(version GREATER_EQUAL 12000)
      return()
    endif()
  endif()
  unset(TUNED_CUDA_INCLUDE_DIR CACHE)
  if(folder AND NOT folder IN_LIST ARGN)
    tuned_find_cuda_headers(${ARGN} ${folder})
  elseif(ARGN)
    message(FATAL_ERROR "tuned needs the headers of CUDA 12 or later, and those in ${ARGN} are older or incomplete. "
                        "Set CUDA_HOME to a newer toolkit, or configure with -DTUNED_CUDA=OFF for the CPU alone.")
  endif()
endfunction()

if(TUNED_CUDA)
  tuned_find_cuda_headers()
endif()
if(TUNED_CUDA AND TUNED_CUDA_INCLUDE_DIR)
  set(TUNED_HAS_CUDA ON)
else()
  set(TUNED_HAS_CUDA OFF)
  message(STATUS "tuned: building for the CPU alone. For GPUs, install the CUDA toolkit (12 or later), "
                 "set CUDA_HOME if it is not in /usr/local/cuda, and configure again.")
endif()

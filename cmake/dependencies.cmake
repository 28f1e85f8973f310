include(FetchContent)

# Provides <package>::<package>: the parent project's, the system's, or else the headers alone at a pinned tag.
function(tuned_require package repository tag)
  set(target ${package}::${package})
  if(NOT TARGET ${target})
    find_package(${package} QUIET)
  endif()
  if(TARGET ${target})
    return()
  endif()
  # A SOURCE_SUBDIR that does not exist keeps the package's own targets, options and install rules out of this build.
  FetchContent_Declare(tuned_${package}
    GIT_REPOSITORY https://github.com/${repository} GIT_TAG ${tag} GIT_SHALLOW ON SOURCE_SUBDIR headers-only)
  FetchContent_MakeAvailable(tuned_${package})
  FetchContent_GetProperties(tuned_${package} SOURCE_DIR headers)
  if(IS_DIRECTORY ${headers}/include)
    string(APPEND headers /include)
  endif()
  add_library(${target} INTERFACE IMPORTED)
  target_include_directories(${target} INTERFACE ${headers})
endfunction()

find_package(Threads REQUIRED)
find_package(SQLite3 REQUIRED)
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
if(TUNED_CUDA)
  find_path(TUNED_CUDA_INCLUDE_DIR nvrtc.h
    HINTS ${CUDAToolkit_ROOT} ENV CUDAToolkit_ROOT ENV CUDA_HOME ENV CUDA_PATH
    PATHS /usr/local/cuda /opt/cuda
    PATH_SUFFIXES include)
endif()
if(TUNED_CUDA AND TUNED_CUDA_INCLUDE_DIR)
  set(TUNED_HAS_CUDA ON)
else()
  set(TUNED_HAS_CUDA OFF)
  message(STATUS "tuned: building for the CPU alone. For GPUs, install the CUDA toolkit (12 or later), "
                 "set CUDA_HOME if it is not in /usr/local/cuda, and configure again.")
endif()

include(FetchContent)

# Takes a header-only package from the system, or else fetches it at a pinned tag.
macro(tuned_require package repository tag)
  find_package(${package} QUIET)
  if(NOT ${package}_FOUND)
    FetchContent_Declare(${package} GIT_REPOSITORY https://github.com/${repository} GIT_TAG ${tag} GIT_SHALLOW ON)
    FetchContent_MakeAvailable(${package})
  endif()
endmacro()

find_package(Threads REQUIRED)
find_package(SQLite3 REQUIRED)
tuned_require(fmt fmtlib/fmt 10.2.1)
tuned_require(nlohmann_json nlohmann/json v3.11.3)

add_library(tuned_fmt STATIC ${CMAKE_CURRENT_LIST_DIR}/fmt.cpp)
tuned_configure(tuned_fmt)
target_include_directories(tuned_fmt SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)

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

# These take the library from this build, and use it from projects outside the tree.
set(checks subproject missing_dependency old_sqlite)
if(TUNED_HAS_CUDA)
  list(APPEND checks old_cuda)
endif()
if(TUNED_INSTALL)
  list(APPEND checks exports find_package pkg_config nvcc cpack)
endif()

foreach(check ${checks})
  add_test(NAME packaging_${check} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check.sh ${check} ${PROJECT_BINARY_DIR})
  set_tests_properties(packaging_${check} PROPERTIES
    SKIP_RETURN_CODE 77
    RESOURCE_LOCK install_manifest
    ENVIRONMENT "CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER};CMAKE=${CMAKE_COMMAND};CPACK=${CMAKE_CPACK_COMMAND}")
endforeach()

tuned_test(COMPUTES USES tuned_conformance tuned_probe ${CMAKE_DL_LIBS} LABELS gpu APART "vendor*")
if(NOT TUNED_HAS_CUDA)
  # It tests a part of the CUDA back end itself.
  set_source_files_properties(plain_blocks.cpp PROPERTIES HEADER_FILE_ONLY ON)
endif()

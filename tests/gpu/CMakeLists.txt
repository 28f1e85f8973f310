tuned_test(COMPUTES USES tuned_conformance ${CMAKE_DL_LIBS} LABELS gpu APART "vendor*")

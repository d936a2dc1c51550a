# The consumers beside this file are projects of their own, which tools/test-package builds.
if(TARGET libfftune)
  add_test(NAME package.exports COMMAND ${FFTUNE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/exports_test.py)
  set_tests_properties(package.exports PROPERTIES LABELS cpu ENVIRONMENT LIBRARIES=$<TARGET_FILE_DIR:libfftune>)
  add_test(NAME package.statics COMMAND ${FFTUNE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/statics_test.py)
  set_tests_properties(package.statics PROPERTIES LABELS cpu ENVIRONMENT LIBRARIES=$<TARGET_FILE_DIR:libfftune>)

  add_library(impostor MODULE impostor.c)
  fftune_configure(impostor)
  add_test(NAME package.bundled COMMAND ${FFTUNE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/bundled_test.py)
  set_tests_properties(package.bundled PROPERTIES LABELS cpu)
  set_property(TEST package.bundled PROPERTY ENVIRONMENT LIBRARIES=$<TARGET_FILE_DIR:libfftune>
    IMPOSTOR=$<TARGET_FILE:impostor> EXAMPLE=$<TARGET_FILE:example_linear_convolution>)
endif()

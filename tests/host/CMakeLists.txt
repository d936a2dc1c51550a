fftune_tests(host_tests LABEL cpu-threads
  SOURCES executor_test.cpp pipeline_test.cpp plan_test.cpp process_test.cpp sample_test.cpp
  LINK fftune_host fftune_test_reference)
set_property(SOURCE process_test.cpp PROPERTY COMPILE_DEFINITIONS FFTUNE_SANITIZE="${FFTUNE_SANITIZE}")

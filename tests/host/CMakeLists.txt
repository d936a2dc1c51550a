fftune_tests(host_tests LABEL cpu-threads
  SOURCES executor_test.cpp pipeline_test.cpp plan_test.cpp process_test.cpp sample_test.cpp
  LINK fftune_host fftune_test_reference)
set_property(SOURCE process_test.cpp PROPERTY COMPILE_DEFINITIONS FFTUNE_SANITIZE="${FFTUNE_SANITIZE}")
fftune_tests(long_run_tests LABEL cpu-threads SOURCES long_run_test.cpp LINK fftune_host)
target_compile_definitions(long_run_tests PRIVATE FFTUNE_SANITIZE="${FFTUNE_SANITIZE}")

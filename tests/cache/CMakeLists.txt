fftune_tests(cache_tests
  SOURCES format_test.cpp lock_test.cpp process_test.cpp store_test.cpp trouble_test.cpp
  LINK fftune_cache fftune_problem fftune_tune)
target_compile_definitions(cache_tests PRIVATE FFTUNE_CACHE_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")

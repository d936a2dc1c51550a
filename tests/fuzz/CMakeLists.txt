# tools/fuzz builds and runs these. Other builds only compile them, so that they keep up with the parsers.
if(FFTUNE_SANITIZE MATCHES "fuzzer")
  fftune_program(fuzz_problem SOURCES problem.cpp LINK fftune_problem -fsanitize=fuzzer)
  fftune_program(fuzz_expression SOURCES expression.cpp LINK fftune_problem -fsanitize=fuzzer)
  fftune_program(fuzz_import SOURCES import.cpp LINK fftune_cache -fsanitize=fuzzer)
  fftune_program(fuzz_npy SOURCES npy.cpp ${PROJECT_SOURCE_DIR}/tools/fftune/npy/header.cpp
    LINK fmt::fmt -fsanitize=fuzzer)
  target_include_directories(fuzz_npy PRIVATE ${PROJECT_SOURCE_DIR}/tools/fftune)
elseif(NOT FFTUNE_SANITIZE)
  add_library(fuzz_targets OBJECT expression.cpp import.cpp npy.cpp problem.cpp)
  fftune_configure(fuzz_targets)
  target_include_directories(fuzz_targets PRIVATE ${PROJECT_SOURCE_DIR}/tools/fftune)
  set_target_properties(fuzz_targets PROPERTIES UNITY_BUILD OFF)  # each defines the same entry point
endif()

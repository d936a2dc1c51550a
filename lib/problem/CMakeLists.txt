fftune_layer(problem
  SOURCES cosine.cpp extra_words.cpp extras.cpp layout.cpp pipeline.cpp spelling.cpp text.cpp validate.cpp validate_extras.cpp
  LINK fmt::fmt)
target_include_directories(fftune_problem SYSTEM PRIVATE ${FFTUNE_XXHASH_INCLUDE_DIR})

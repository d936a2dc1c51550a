fftune_layer(problem
  SOURCES cosine.cpp expression.cpp functions.cpp extra_words.cpp extras.cpp layout.cpp pipeline.cpp spelling.cpp text.cpp validate.cpp validate_extras.cpp
  LINK fftune_graph)
target_include_directories(fftune_problem SYSTEM PRIVATE ${FFTUNE_XXHASH_INCLUDE_DIR})

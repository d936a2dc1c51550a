fftune_layer(problem
  SOURCES call_checks.cpp draft.cpp ends.cpp expression.cpp functions.cpp pipeline.cpp pipeline_words.cpp spelling.cpp text.cpp
  LINK fftune_graph)

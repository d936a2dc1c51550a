fftune_tests(graph_tests SOURCES expression_test.cpp LINK fftune_problem)

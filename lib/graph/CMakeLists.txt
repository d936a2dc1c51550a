fftune_layer(graph SOURCES evaluator.cpp graph.cpp operations.cpp simplify.cpp LINK fmt::fmt)
# Loops over square roots vectorise only if they need not set errno.
target_compile_options(fftune_graph PRIVATE -fno-math-errno)
set_source_files_properties(operations.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

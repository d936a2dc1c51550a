fftune_layer(tune
  SOURCES agenda.cpp combinations.cpp finals.cpp instruments.cpp interleave.cpp machine.cpp narrowing.cpp
          recipe.cpp rules.cpp runner.cpp search.cpp space.cpp stopping.cpp surrogate.cpp sweep.cpp tunable.cpp
  LINK fftune_device)
target_link_libraries(fftune_tune PRIVATE Eigen3::Eigen)
set_source_files_properties(surrogate.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_DEFINITIONS EIGEN_NO_DEBUG)
# The search runs between trials and counts against the time limit, in debug builds too.
target_compile_options(fftune_tune PRIVATE $<$<NOT:$<CONFIG:Release,RelWithDebInfo>>:-O1>)

fftune_layer(host
  SOURCES arrays.cpp check.cpp convert.cpp executor.cpp fftw.cpp fftw_memory.cpp fftw_pass.cpp
          interpreter.cpp lines.cpp measure.cpp pass_specs.cpp plan.cpp pointwise_pass.cpp row_values.cpp sample.cpp
          tiled_pass.cpp tunable.cpp workers.cpp writer.cpp
  LINK fftune_problem fftune_runtime fftune_verify)
target_link_libraries(fftune_host PRIVATE Eigen3::Eigen)
set_source_files_properties(convert.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Complex products that mind infinities would make checking a large transform several times slower.
target_compile_options(fftune_host PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)

if(TARGET fftune_fftw)
  target_link_libraries(fftune_host PRIVATE fftune_fftw)
  fftune_public_library(host LAYERS host LINK fftune_fftw)
else()
  # For the command, which then has nothing under the GPL.
  set_source_files_properties(fftw.cpp PROPERTIES HEADER_FILE_ONLY ON)
  target_sources(fftune_host PRIVATE no_fftw.cpp)
endif()

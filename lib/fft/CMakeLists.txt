add_subdirectory(kernels)

foreach(file chunk.hpp elementwise.cuh totals.cuh)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/strategies/unfused/device/${file})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND unfused_file_entries "{\"${file}\", R\"source(${text})source\"},\n")
endforeach()
configure_file(strategies/unfused/files.cpp.in unfused_files.cpp @ONLY)

# cuFFT is opened at run time (strategies/cufft/api.cpp), so only its header is needed here.
fftune_layer(fft
  SOURCES filter.cpp planner.cpp
          bench/floor.cpp bench/measure.cpp bench/plain.cpp
          copy/box.cpp copy/brief_pin.cpp copy/host_memory.cpp copy/kernels.cu copy/transfer.cpp copy/view.cpp
          plan/adaptation.cpp plan/arrays.cpp plan/core.cpp plan/families.cpp
          plan/order.cpp plan/plan.cpp plan/tile_plan.cpp plan/workspace.cpp
          strategies/table.cpp
          strategies/axes/strategy.cpp strategies/cosine/folded_copy.cu strategies/cosine/strategy.cpp
          strategies/cufft/api.cpp strategies/cufft/layout.cpp
          strategies/cufft/runner.cpp strategies/cufft/steps.cpp strategies/cufft/strategy.cpp
          strategies/streamed/staging.cpp strategies/streamed/strategy.cpp strategies/streamed/transform.cpp
          strategies/kernels/strategy.cpp strategies/kernels/transform.cpp
          strategies/overlap_save/blocks.cpp strategies/overlap_save/lengths.cpp strategies/overlap_save/strategy.cpp
          strategies/overlap_save/transform.cpp
          strategies/split/split.cpp strategies/split/strategy.cpp
          strategies/tiles/search.cpp strategies/tiles/strategy.cpp strategies/tiles/tile.cpp
          strategies/tiles/tiling.cpp strategies/tiles/transform.cpp
          strategies/unfused/chunks.cpp strategies/unfused/combining.cpp
          strategies/unfused/printer.cpp strategies/unfused/source.cpp strategies/unfused/strategy.cpp
          strategies/unfused/summed_spectra.cpp strategies/unfused/transform.cpp strategies/unfused/work_array.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/unfused_files.cpp
          tuning/choose.cpp tuning/head_start.cpp tuning/index_range.cpp
          tuning/improvable.cpp tuning/noise.cu tuning/pipeline_verifier.cpp tuning/probe_kernels.cu
          tuning/sample.cpp tuning/trial_arrays.cpp tuning/tunable.cpp tuning/verifier.cpp
  LINK fftune_passes fftune_problem fftune_runtime fftune_verify)

foreach(file butterfly.cuh complex.cuh edge.cuh end.cuh epilogue.cuh expression.cuh factors.cuh fold.cuh fold.hpp fusion.hpp join.cuh
             join.hpp kernel.cuh line.cuh operands.hpp paired.cuh pipeline.cuh platform.cuh port.cuh real.cuh spec.hpp stage.cuh
             step.cuh storage.cuh twins.cuh writes.cuh graph/segment.hpp)
  set(path ${CMAKE_CURRENT_SOURCE_DIR}/device/${file})
  if(file MATCHES /)
    set(path ${PROJECT_SOURCE_DIR}/lib/${file})
  endif()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} text)
  string(APPEND kernel_file_entries "{\"${file}\", R\"source(${text})source\"},\n")
endforeach()
configure_file(lower/kernel_files.cpp.in kernel_files.cpp @ONLY)

# Our own FFT kernels: choosing them, writing their source and compiling it.
fftune_layer(passes
  SOURCES lower/any_size.cpp lower/banks.cpp lower/call_sizes.cpp lower/chain.cpp lower/cosine_schedule.cpp
          lower/epilogue.cpp lower/factor.cpp lower/folding.cpp lower/fuse.cpp lower/join.cpp lower/lanes.cpp lower/launch.cpp
          lower/leg.cpp lower/mixing.cpp lower/pass.cpp lower/primes.cpp lower/program.cpp lower/reduction.cpp lower/route.cpp
          lower/schedule.cpp lower/source.cpp lower/split_plane.cpp lower/tables.cpp lower/text.cpp lower/user_source.cpp lower/variant.cpp
          lower/value_source.cpp lower/write_source.cpp lower/writes.cpp
          search/join_search.cpp search/model.cpp search/route_search.cpp search/search.cpp search/variant_search.cpp
          ../../device/jit.cpp ../../device/nvrtc.cpp ${CMAKE_CURRENT_BINARY_DIR}/kernel_files.cpp
  LINK fftune_problem fftune_tune fftune_device CUDA::nvrtc)
target_include_directories(fftune_passes SYSTEM PRIVATE ${FFTUNE_XXHASH_INCLUDE_DIR})
if(CMAKE_BUILD_TYPE STREQUAL "Quick" AND FFTUNE_BUILD_TESTS AND NOT FFTUNE_SANITIZE)
  # The tests plan thousands of kernels, which takes far longer than optimising this.
  target_compile_options(fftune_passes PRIVATE -O1)
endif()

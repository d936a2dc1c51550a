fftune_layer(device
  SOURCES buffer.cpp context.cpp cuda.cpp empty_kernel.cu host_room.cpp identity.cpp idle.cpp jit_work.cpp lanes.cpp
          limits.cpp memory_gate.cpp memory_limit.cpp nvtx.cpp stream.cpp stream_ordered.cpp stream_pool.cpp
          system_file.cpp timer.cpp
  LINK CUDA::cudart fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

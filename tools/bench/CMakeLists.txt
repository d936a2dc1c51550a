# Benchmarks, which are not installed.

fftune_program(fftune-replay SOURCES replay.cpp LINK fftune_runtime)
fftune_program(fftune-bench-stopping SOURCES stopping.cpp LINK fftune_tune)
if(NOT FFTUNE_SANITIZE)
  fftune_program(fftune-bench-adaptive SOURCES adaptive.cpp LINK fftune_fft CUDA::cufft)
  fftune_program(fftune-bench-advisor SOURCES advisor.cpp LINK fftune_advisor)
  fftune_program(fftune-bench-kernels SOURCES kernels.cu LINK fftune_launch)
  fftune_program(fftune-bench-plans SOURCES plans.cpp LINK fftune_fft)
  fftune_program(fftune-bench-startup SOURCES startup.cpp LINK fftune_fft)
  if(TARGET fftune_fftw_mpi)
    fftune_program(fftune-bench-distributed SOURCES distributed.cpp LINK fftune_fftw_mpi)
  endif()
endif()

# VkFFT calls the driver directly, so this program alone links libcuda.
find_path(VKFFT_INCLUDE_DIR vkFFT.h PATH_SUFFIXES vkFFT DOC "VkFFT 1.3.4 or newer, for fftune-bench-vkfft")
if(VKFFT_INCLUDE_DIR AND TARGET fftune_cli_bench)
  fftune_program(fftune-bench-vkfft SOURCES vkfft.cpp LINK fftune_cli_bench CUDA::cuda_driver CUDA::nvrtc)
  target_include_directories(fftune-bench-vkfft SYSTEM PRIVATE ${VKFFT_INCLUDE_DIR})
  target_compile_definitions(fftune-bench-vkfft PRIVATE VKFFT_BACKEND=1)
  # Its generator formats into fixed buffers, and only runs while planning.
  target_compile_options(fftune-bench-vkfft PRIVATE -O0 -Wno-format-overflow)
endif()

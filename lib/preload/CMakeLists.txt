fftune_layer(serving
  SOURCES context.cpp cuda_backend.cpp engine.cpp habits.cpp handle.cpp handles.cpp meter.cpp pytorch.cpp
          translate.cpp workload.cpp
  LINK fftune_fft ${CMAKE_DL_LIBS})

if(FFTUNE_SANITIZE)
  return()
endif()

# The shim loads this at a program's first cuFFT call, after the program has chosen its own CUDA libraries.
fftune_library(libfftune_preload_engine MODULE EXPORTS engine.map LAYERS serving fft passes
  LINK libfftune_core CUDA::cudart CUDA::nvrtc fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})

configure_file(shim.map.in shim.map @ONLY)

fftune_library(libfftune_preload MODULE EXPORTS ${CMAKE_CURRENT_BINARY_DIR}/shim.map SOURCES loader.c shim.c
  LINK Threads::Threads ${CMAKE_DL_LIBS})
add_dependencies(libfftune_preload libfftune_preload_engine)
set_target_properties(libfftune_preload PROPERTIES C_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION OFF)
target_include_directories(libfftune_preload SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
target_compile_definitions(libfftune_preload PRIVATE
  _GNU_SOURCE FFTUNE_ENGINE_FILE="$<TARGET_FILE_NAME:libfftune_preload_engine>")
# In every build type, since its dlsym must end in a tail call.
target_compile_options(libfftune_preload PRIVATE -O2 -foptimize-sibling-calls)

install(TARGETS libfftune_preload libfftune_preload_engine LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})

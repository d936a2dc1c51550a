add_library(mock_torch SHARED mock_torch.cpp)
fftune_configure(mock_torch)
# In a folder of its own, or its users would also find the mock of cuFFT.
set_target_properties(mock_torch PROPERTIES OUTPUT_NAME torch_cpu LIBRARY_OUTPUT_DIRECTORY torch)
fftune_tests(preload_tests LABEL cpu-threads SOURCES serving_test.cpp LINK fftune_serving mock_torch)

if(NOT TARGET libfftune_preload OR NOT TARGET fftune_command)
  return()
endif()

# A mock with the real library's name and symbol version, and one client built in the three ways that
# programs come by cuFFT: linked, linked by a module, and static inside a module.
set(cufft_soname libcufft.so.${FFTUNE_CUFFT_MAJOR})
file(CONFIGURE OUTPUT mock_cufft.map CONTENT "@cufft_soname@ { global: cufft*; __cufft*; local: *; };\n" @ONLY)
add_library(mock_cufft SHARED mock_cufft.c)
set_target_properties(mock_cufft PROPERTIES OUTPUT_NAME cufft SOVERSION ${FFTUNE_CUFFT_MAJOR})
target_link_options(mock_cufft PRIVATE LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/mock_cufft.map)
add_executable(cufft_client cufft_client.c)
add_library(cufft_module MODULE cufft_client.c)
add_library(cufft_static_module MODULE cufft_client.c mock_cufft.c)
target_link_libraries(cufft_client PRIVATE mock_cufft)
target_link_libraries(cufft_module PRIVATE mock_cufft)
foreach(target mock_cufft cufft_client cufft_module cufft_static_module)
  fftune_configure(${target})
  set_target_properties(${target} PROPERTIES UNITY_BUILD OFF RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(${target} SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
  target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

# binding_test(NAME SCRIPT cpu|gpu VARIABLE=VALUE...): a Python test of the shared libraries.
function(binding_test name script label)
  set(variables ${ARGN} PROGRAM=$<TARGET_FILE:fftune_command> CUDA_LIBRARIES=$<TARGET_FILE_DIR:CUDA::cudart>
    PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/command:${CMAKE_CURRENT_SOURCE_DIR})
  if(label STREQUAL "gpu")
    list(APPEND variables DEVICE=0)
  else()
    list(APPEND variables DEVICE=host CUDA_VISIBLE_DEVICES= LD_LIBRARY_PATH=)
  endif()
  add_test(NAME ${name} COMMAND ${FFTUNE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  set_tests_properties(${name} PROPERTIES LABELS ${label} SKIP_RETURN_CODE 77 ENVIRONMENT "${variables}")
endfunction()

binding_test(preload.shim shim_test.py cpu CLIENTS=${CMAKE_CURRENT_BINARY_DIR})
binding_test(preload.cufft cufft_test.py gpu)
# Its search compiles at a low priority, and must find a winner within seconds.
set_tests_properties(preload.cufft PROPERTIES RUN_SERIAL ON)
binding_test(preload.torch arrays_test.py gpu LIBRARY=torch)
binding_test(preload.cupy arrays_test.py gpu LIBRARY=cupy)
binding_test(capi.cpu ../capi/capi_test.py cpu LIBRARY=$<TARGET_FILE:libfftune>)
binding_test(capi.gpu ../capi/capi_test.py gpu LIBRARY=$<TARGET_FILE:libfftune>)
# tools/test-cuda12 gives the folder.
if(FFTUNE_TOO_OLD_CUDA)
  binding_test(preload.old_cuda old_cuda_test.py cpu TOO_OLD_CUDA=${FFTUNE_TOO_OLD_CUDA}
    CLIENTS=${CMAKE_CURRENT_BINARY_DIR} LIBRARY=$<TARGET_FILE:libfftune>)
endif()

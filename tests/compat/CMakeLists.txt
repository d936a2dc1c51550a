# The promises of docs/architecture.md, on the files that release 0.1 left in 0.1/. Sanitized builds have no shared
# libraries.
if(NOT TARGET libfftune)
  return()
endif()
set(release ${CMAKE_CURRENT_SOURCE_DIR}/0.1)
set(quick FFTUNE_CACHE=:memory: FFTUNE_TIME_LIMIT=0.5)

# old_program(SOURCE LABEL LIBRARY...): a program of the release's manual, built against today's headers.
function(old_program source label)
  cmake_path(GET source STEM name)
  fftune_program(old_${name} SOURCES ${release}/manual/${source} LINK ${ARGN})
  # It is frozen, so clang-tidy has nothing to ask of it.
  set_target_properties(old_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  # Through a shell, so that an uncaught "no usable GPU" is a skip and not a crash.
  add_test(NAME compat.${name} COMMAND sh -c "\"$0\"; exit $?" $<TARGET_FILE:old_${name}>)
  set_tests_properties(compat.${name} PROPERTIES LABELS ${label} ENVIRONMENT "${quick}")
  if(label STREQUAL "gpu")
    set_tests_properties(compat.${name} PROPERTIES SKIP_REGULAR_EXPRESSION "no usable GPU")
  endif()
endfunction()

old_program(advice.cpp cpu fftune::fftune)
old_program(linear_convolution.cpp cpu fftune::host)
old_program(norm.cu cpu fftune::core)
old_program(stencil.cu gpu fftune::core)
foreach(source first_plan.cpp fragments.cu from_c.c host_filter.cpp low_pass.cu sparse_spectrum.cu spectrogram.cpp)
  old_program(${source} gpu fftune::fftune)
endforeach()
if(TARGET libfftune_mpi)
  old_program(mpi_fragments.cpp gpu fftune::mpi fftune::fftune)
  set_property(TEST compat.mpi_fragments APPEND PROPERTY ENVIRONMENT
    OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_btl=^tcp)
endif()

# The package's tests run the other Python programs, from python.md.
add_test(NAME compat.with_ctypes COMMAND ${FFTUNE_PYTHON} ${release}/manual/with_ctypes.py)
set_tests_properties(compat.with_ctypes PROPERTIES LABELS gpu ENVIRONMENT "${quick}"
  ENVIRONMENT_MODIFICATION LD_LIBRARY_PATH=path_list_prepend:$<TARGET_FILE_DIR:libfftune>
  SKIP_REGULAR_EXPRESSION "No module named 'cupy';cudaErrorInsufficientDriver;cudaErrorNoDevice")

fftune_tests(compat_calls_tests SOURCES calls_test.cpp LINK fftune::fftune fftune::host)
fftune_tests(compat_recipes_tests SOURCES recipes_test.cpp LINK fftune_fft fftune_host fftune_launch)
fftune_tests(compat_pins_gpu_tests SOURCES pins_gpu_test.cpp LINK fftune_fft LABEL gpu)
set_property(TARGET compat_recipes_tests compat_pins_gpu_tests
  APPEND PROPERTY COMPILE_DEFINITIONS FFTUNE_OLD_CACHE="${release}/cache.sql")
target_compile_definitions(compat_recipes_tests PRIVATE FFTUNE_OLD_PIPELINES="${release}/pipelines.tsv")

# compat_script(NAME VARIABLE=VALUE...): runs NAME_test.py.
function(compat_script name)
  add_test(NAME compat.${name} COMMAND ${FFTUNE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.py)
  set_tests_properties(compat.${name} PROPERTIES LABELS cpu ENVIRONMENT "RELEASE=${release};${ARGN}")
endfunction()

compat_script(old_binaries LIBRARIES=$<TARGET_FILE_DIR:libfftune> CC=${CMAKE_C_COMPILER})
if(TARGET fftune_command)
  compat_script(old_cache PROGRAM=$<TARGET_FILE:fftune_command>)
endif()

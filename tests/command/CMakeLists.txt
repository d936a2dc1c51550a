# command_test(SCRIPT DEVICE LABEL): end-to-end tests of the built command.
function(command_test script device label)
  add_test(NAME command.${script}.${label} COMMAND ${FFTUNE_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/${script}_test.py)
  set_tests_properties(command.${script}.${label} PROPERTIES
    LABELS ${label} SKIP_RETURN_CODE 77 ENVIRONMENT "PROGRAM=$<TARGET_FILE:fftune_command>;DEVICE=${device}")
endfunction()

command_test(advise host cpu)
command_test(advise 0 gpu)
command_test(cache host cpu)
command_test(input host cpu)
command_test(numpy host cpu)
command_test(numpy 0 gpu)
command_test(pipeline host cpu)
command_test(pipeline 0 gpu)
command_test(tune host cpu)
command_test(upgrade host cpu)
command_test(upgrade 0 gpu)

command_test(selftest host cpu)
command_test(selftest 0 gpu)
fftune_program(idle_fftw SOURCES idle_fftw.c $<TARGET_OBJECTS:fftune_command>
  LINK $<TARGET_PROPERTY:fftune_command,LINK_LIBRARIES> fftune_fftw)
set_property(TEST command.selftest.cpu APPEND PROPERTY ENVIRONMENT IDLE_FFTW=$<TARGET_FILE:idle_fftw>)
# Planning for several GPUs would take a minute under the sanitizers.
if(NOT FFTUNE_SANITIZE)
  fftune_tests(selftest_table_tests SOURCES selftest_table_test.cpp LINK fftune_cli_checks)
endif()
fftune_tests(without_mpi_tests SOURCES without_mpi_test.cpp ${PROJECT_SOURCE_DIR}/tools/fftune/ranks.cpp
  LINK fftune_cli_bench)

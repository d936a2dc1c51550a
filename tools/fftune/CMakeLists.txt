# What every subcommand stands on: the description of commands, and the output.
add_library(fftune_cli STATIC command_line.cpp dispatch.cpp json_object.cpp output.cpp terminal.cpp text_file.cpp)
fftune_configure(fftune_cli)
target_include_directories(fftune_cli PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(fftune_cli PUBLIC fmt::fmt PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(dispatch.cpp PROPERTIES COMPILE_DEFINITIONS FFTUNE_VERSION="${PROJECT_VERSION}")

# `bench` and what it stands on. Benchmark programs that add contenders link it too.
fftune_layer(cli_bench SOURCES bench.cpp expression_flags.cpp problem_list.cpp results.cpp session.cpp
  LINK fftune_cli fftune_fft fftune_host)

fftune_program(fftune_command
  SOURCES
    main.cpp devices.cpp child.cpp exec.cpp exec_summary.cpp
    file_operands.cpp file_problem.cpp file_types.cpp npy/array.cpp npy/convert.cpp npy/header.cpp npy/mapping.cpp
    bench_distributed.cpp ranks.cpp run.cpp tune.cpp
    advice_output.cpp advise.cpp
  LINK
    fftune_advisor
    fftune_cli_bench
)
set_target_properties(fftune_command PROPERTIES OUTPUT_NAME fftune INSTALL_RPATH_USE_LINK_PATH ON)
fftune_bundle_fmt(fftune_command)
install(TARGETS fftune_command)
if(TARGET fftune_mpi)
  target_link_libraries(fftune_command PRIVATE fftune_mpi)
  target_compile_definitions(fftune_command PRIVATE FFTUNE_HAS_MPI)
endif()
file(RELATIVE_PATH library_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(fftune_command PROPERTIES INSTALL_RPATH $ORIGIN/${library_folder})
file(CONFIGURE OUTPUT library_folder.inc CONTENT "\"@library_folder@\"\n" @ONLY)
set_property(SOURCE exec.cpp APPEND PROPERTY INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})
if(TARGET libfftune_preload)
  add_dependencies(fftune_command libfftune_preload)
endif()
add_subdirectory(cache_commands)
add_subdirectory(selftest)

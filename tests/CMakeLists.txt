include(GoogleTest)

add_custom_target(threaded_tests)

if(CMAKE_UNITY_BUILD)
  # GoogleTest's headers, compiled once. It is a program so that its flags equal those of the tests.
  file(CONFIGURE OUTPUT no_tests.cpp CONTENT "")
  fftune_program(fftune_test_headers SOURCES ${CMAKE_CURRENT_BINARY_DIR}/no_tests.cpp
    LINK GTest::gmock GTest::gtest_main)
  target_compile_options(fftune_test_headers PRIVATE -O0)
  target_precompile_headers(fftune_test_headers PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:<gmock/gmock.h$<ANGLE-R>;<complex$<ANGLE-R>;<filesystem$<ANGLE-R>>"
    "$<$<COMPILE_LANGUAGE:CXX>:<fstream$<ANGLE-R>;<random$<ANGLE-R>;<thread$<ANGLE-R>>")
endif()

add_subdirectory(device)
add_subdirectory(graph)
add_subdirectory(fft)
add_subdirectory(cache)
add_subdirectory(host)
add_subdirectory(tune)
add_subdirectory(mpi)
add_subdirectory(examples)
add_subdirectory(fuzz)
add_subdirectory(advisor)
add_subdirectory(preload)
add_subdirectory(package)
add_subdirectory(compat)
if(FFTUNE_BUILD_TOOLS)
  add_subdirectory(command)
endif()

option(FFTUNE_WITH_MPI "Build fftune::mpi if MPI is found" ON)
if(FFTUNE_WITH_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI COMPONENTS CXX)
endif()
if(MPI_CXX_FOUND)
  fftune_layer(mpi
    SOURCES exchange.cpp job.cpp reduce.cpp together.cpp
      distributed/arrangement.cpp distributed/device.cpp distributed/geometry.cpp distributed/measure.cpp
      distributed/messages.cpp distributed/plan.cpp distributed/transform.cpp distributed/transposer.cpp
      distributed/trial.cpp distributed/tunable.cpp
    LINK fftune_launch fftune_problem fftune_verify MPI::MPI_CXX ${CMAKE_DL_LIBS})
  # Complex products that mind infinities would make checking a large transform several times slower.
  target_compile_options(fftune_mpi PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)
  fftune_public_library(mpi LAYERS mpi PUBLIC MPI::MPI_CXX)
endif()

# What the tests and a benchmark compare with. Static if possible, so that they also run where it is not installed.
if(MPI_CXX_FOUND AND FFTUNE_BUILD_TESTS)
  find_library(FFTW_MPI_LIBRARY NAMES libfftw3_mpi.a fftw3_mpi)
  find_library(FFTWF_MPI_LIBRARY NAMES libfftw3f_mpi.a fftw3f_mpi)
  if(FFTW_MPI_LIBRARY AND FFTWF_MPI_LIBRARY)
    add_library(fftune_fftw_mpi INTERFACE)
    target_link_libraries(fftune_fftw_mpi INTERFACE ${FFTW_MPI_LIBRARY} ${FFTWF_MPI_LIBRARY}
      ${FFTUNE_LIBRARY_fftw3} ${FFTUNE_LIBRARY_fftw3f} fftune_mpi fftune_host)
    target_include_directories(fftune_fftw_mpi INTERFACE ${PROJECT_SOURCE_DIR}/tools)
    target_compile_definitions(fftune_fftw_mpi INTERFACE FFTUNE_HAS_FFTW_MPI)
  endif()
endif()

# What is installed besides the targets: headers, licences, the CMake package and the pkg-config file; and the .deb.

install(DIRECTORY include/fftune TYPE INCLUDE)
get_property(renamed GLOBAL PROPERTY FFTUNE_RENAMED_LIBRARIES)
install(FILES ${renamed} TYPE LIB)
install(DIRECTORY ${FFTUNE_LICENSES} DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/fftune)

include(CMakePackageConfigHelpers)
set(generated ${PROJECT_BINARY_DIR}/generated)
configure_file(cmake/fftune-config.cmake.in ${generated}/fftune-config.cmake @ONLY)
write_basic_package_version_file(${generated}/fftune-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${generated}/fftune-config.cmake ${generated}/fftune-config-version.cmake
  DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/fftune)

if(FFTUNE_WITH_FFT)
  # Relative to the file itself, so that an installation can be moved.
  file(RELATIVE_PATH includes_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  list(JOIN CUDAToolkit_INCLUDE_DIRS " -I" cuda_includes)
  configure_file(cmake/fftune.pc.in ${generated}/fftune.pc @ONLY)
  install(FILES ${generated}/fftune.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

install(FILES README.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
if(NOT CPACK_PACKAGE_CONTACT)
  set(CPACK_PACKAGE_CONTACT "The fftune project")
endif()
set(CPACK_PACKAGE_DESCRIPTION "Libraries, headers, the fftune command and a preload library for cuFFT programs.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Not dependencies, because the toolkit often comes from somewhere else than NVIDIA's packages.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "cuda-cudart-${cuda_release}, cuda-nvrtc-${cuda_release}, libcufft-${cuda_release}")
include(CPack)

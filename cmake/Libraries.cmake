# The shared libraries. The command and the tests link the layers instead, since they use their insides.

# fftune_library(NAME SHARED|MODULE EXPORTS VERSION_SCRIPT [LAYERS ...] [SOURCES ...] [LINK ...]): lib/NAME.so,
# linked from the objects of the layers, so that nothing is compiled twice.
function(fftune_library name type)
  cmake_parse_arguments(ARG "" "EXPORTS" "LAYERS;SOURCES;LINK" ${ARGN})
  list(TRANSFORM ARG_LAYERS REPLACE ".+" "$<TARGET_OBJECTS:fftune_\\0>")
  add_library(${name} ${type} ${ARG_SOURCES} ${ARG_LAYERS})
  fftune_configure(${name})
  cmake_path(ABSOLUTE_PATH ARG_EXPORTS)
  set_target_properties(${name} PROPERTIES
    PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib LINK_DEPENDS ${ARG_EXPORTS}
    BUILD_RPATH_USE_ORIGIN ON INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON)
  if(ARG_LAYERS)
    set_target_properties(${name} PROPERTIES LINKER_LANGUAGE CXX)
    fftune_bundle_fmt(${name})
  endif()
  # nodelete: worker threads and exit handlers run this code after a dlclose.
  target_link_options(${name} PRIVATE
    "LINKER:--version-script=${ARG_EXPORTS}" LINKER:-z,nodelete LINKER:-z,defs LINKER:--as-needed)
  target_link_libraries(${name} PRIVATE "$<BUILD_INTERFACE:${ARG_LINK}>")
endfunction()

# fftune_public_library(COMPONENT LAYERS ... [LINK ...] [PUBLIC ...]): what users link as fftune::COMPONENT.
function(fftune_public_library component)
  if(FFTUNE_SANITIZE)
    return()
  endif()
  cmake_parse_arguments(ARG "" "" "LAYERS;LINK;PUBLIC" ${ARGN})
  string(REPLACE _fftune "" name libfftune_${component})
  set(c_api "")
  if(component STREQUAL "fftune")
    set(c_api "FFTUNE_0 { global: fftune_*; };")
  endif()
  set(exports ${PROJECT_BINARY_DIR}/generated/${name}.map)
  configure_file(${PROJECT_SOURCE_DIR}/cmake/exports.map.in ${exports} @ONLY)
  # The other libraries use the insides of the core, and export only what is marked FFTUNE_API.
  if(NOT component STREQUAL "core")
    list(TRANSFORM ARG_LAYERS PREPEND fftune_ OUTPUT_VARIABLE layers)
    set_target_properties(${layers} PROPERTIES
      CXX_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
    list(APPEND ARG_PUBLIC libfftune_core)
  endif()

  fftune_library(${name} SHARED EXPORTS ${exports} LAYERS ${ARG_LAYERS}
    LINK ${ARG_LINK} fmt::fmt Threads::Threads ${CMAKE_DL_LIBS})
  add_library(fftune::${component} ALIAS ${name})
  set_target_properties(${name} PROPERTIES
    EXPORT_NAME ${component} VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  target_include_directories(${name} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_compile_features(${name} INTERFACE cxx_std_17)
  target_link_libraries(${name} PUBLIC ${ARG_PUBLIC} CUDA::cudart)

  # An export for each, so that a consumer needs only what its components need.
  install(TARGETS ${name} EXPORT fftune-${component} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT fftune-${component} FILE fftune-${component}-targets.cmake NAMESPACE fftune::
    DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/fftune)
endfunction()

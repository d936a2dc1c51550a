# Makes other projects' libraries private. A process may hold others with the same symbols, as MKL has FFTW's, and
# the loader would mix them with ours. So each is linked statically, or else through a copy with other names.

# fftune_bundle(TARGET HEADER LIBRARY...): an interface target for libraries that belong together, each after those
# that it needs.
function(fftune_bundle target header)
  add_library(${target} INTERFACE)
  set(folder ${PROJECT_BINARY_DIR}/generated/${target})
  set(libraries ${ARGN})
  set(renames "")
  if(NOT libraries MATCHES "\\.a$")
    fftune_rename_libraries(libraries renames ${folder})
  endif()
  cmake_path(GET header FILENAME name)
  file(CONFIGURE OUTPUT ${folder}/${name} CONTENT "#pragma GCC system_header\n${renames}#include \"${header}\"\n")
  target_include_directories(${target} INTERFACE ${folder})
  list(REVERSE libraries)
  target_link_libraries(${target} INTERFACE ${libraries} m Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

# Replaces the shared libraries in a list by renamed copies, and gives the pragmas that make code call those.
function(fftune_rename_libraries list_variable pragmas_variable folder)
  # The names also differ from those of any other build of fftune.
  string(SHA1 tag "${PROJECT_VERSION} ${FFTUNE_BUILD_PYTHON} ${CMAKE_CXX_COMPILER_VERSION}")
  set(symbols "")
  foreach(library IN LISTS ${list_variable})
    file(SHA1 ${library} contents)
    string(SHA1 tag ${tag}${contents})
    execute_process(COMMAND ${CMAKE_NM} --dynamic --defined-only ${library}
      OUTPUT_VARIABLE listing COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL " [BDRT] [a-z][A-Za-z0-9_]*" defined "${listing}")
    list(APPEND symbols ${defined})
  endforeach()
  string(SUBSTRING ${tag} 0 8 tag)
  list(TRANSFORM symbols REPLACE " . (.+)" "\\1 bundled_${tag}_\\1\n")
  string(JOIN "" renames ${symbols})
  file(WRITE ${folder}/symbols.txt "${renames}")
  list(TRANSFORM symbols PREPEND "#pragma redefine_extname ")
  string(JOIN "" pragmas ${symbols})

  set(copies "")
  set(replacements "")
  foreach(library IN LISTS ${list_variable})
    cmake_path(GET library STEM stem)
    cmake_path(GET library PARENT_PATH origin)
    execute_process(COMMAND ${FFTUNE_PATCHELF} --print-soname ${library}
      OUTPUT_VARIABLE soname OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
    set(copy ${PROJECT_BINARY_DIR}/lib/${stem}-${tag}.so)
    if(NOT EXISTS ${copy})
      file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
      execute_process(COMMAND ${FFTUNE_PATCHELF} --rename-dynamic-symbols ${folder}/symbols.txt ${replacements}
        --set-soname ${stem}-${tag}.so --set-rpath $ORIGIN:${origin} --output ${copy} ${library}
        COMMAND_ERROR_IS_FATAL ANY)
    endif()
    list(APPEND replacements --replace-needed ${soname} ${stem}-${tag}.so)
    list(APPEND copies ${copy})
  endforeach()
  set_property(GLOBAL APPEND PROPERTY FFTUNE_RENAMED_LIBRARIES ${copies})
  set(${list_variable} ${copies} PARENT_SCOPE)
  set(${pragmas_variable} "${pragmas}" PARENT_SCOPE)
endfunction()

# fftune_bundle_fmt(TARGET): for a library or program that is installed, so that it does not load libfmt.so.
function(fftune_bundle_fmt target)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:fftune_fmt>)
  target_link_options(${target} PRIVATE LINKER:--as-needed)
endfunction()

# Other projects' code, which every installed binary holds privately.

add_library(fftune_fmt OBJECT fmt.cpp)
fftune_configure(fftune_fmt)
target_link_libraries(fftune_fmt PRIVATE fmt::fmt)

add_library(fftune_spdlog INTERFACE)
target_include_directories(fftune_spdlog SYSTEM INTERFACE ${FFTUNE_SPDLOG_INCLUDE_DIR})
target_compile_definitions(fftune_spdlog INTERFACE SPDLOG_FMT_EXTERNAL)

fftune_bundle(fftune_sqlite ${sqlite})
if(fftw)
  fftune_bundle(fftune_fftw ${fftw})
endif()

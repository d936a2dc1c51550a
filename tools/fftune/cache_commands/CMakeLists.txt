target_sources(fftune_command PRIVATE
  check.cpp commands.cpp diff.cpp explain.cpp flaws.cpp heat_map.cpp list.cpp local.cpp memory_chart.cpp misses.cpp
  nearest.cpp outcome.cpp pin.cpp prune.cpp reader.cpp report.cpp selection.cpp show.cpp storage.cpp
  text.cpp transfer.cpp versions.cpp)

file(READ report.css style)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report.css)
file(CONFIGURE OUTPUT report_css.inc CONTENT "R\"css(@style@)css\"\n" @ONLY)
target_include_directories(fftune_command PRIVATE ${CMAKE_CURRENT_BINARY_DIR})

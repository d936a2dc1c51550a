fftune_layer(runtime
  SOURCES backup.cpp history.cpp profile.cpp session.cpp shipped_winner.cpp together.cpp tuner.cpp claims.cpp
          journal.cpp adaptive/account.cpp adaptive/driver.cpp adaptive/improver.cpp adaptive/search.cpp
          adaptive/trials.cpp adaptive/worker.cpp
          config/environment.cpp config/log.cpp config/settings.cpp
          lookup/policy.cpp lookup/request.cpp lookup/stores.cpp lookup/table.cpp
  LINK fftune_cache fftune_problem fftune_tune)
target_link_libraries(fftune_runtime PRIVATE fftune_spdlog)
set_source_files_properties(config/log.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_subdirectory(${PROJECT_SOURCE_DIR}/tunecache ${PROJECT_BINARY_DIR}/tunecache)

fftune_layer(cache
  SOURCES
    claims.cpp cold.cpp
    cubins.cpp
    damage.cpp
    database.cpp
    export_format.cpp
    fields.cpp
    files.cpp
    locked_file.cpp
    merge.cpp
    owner.cpp
    paths.cpp
    rows.cpp
    shipped.cpp
    sql.cpp
    store.cpp
    vfs.cpp
    ${PROJECT_BINARY_DIR}/generated/tunecache.cpp
  LINK fftune_sqlite Threads::Threads)
target_link_libraries(fftune_cache PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

add_library(sandyd_store STATIC database.cc store.cc)
target_link_libraries(sandyd_store PUBLIC sandy_api_proto PRIVATE SQLite::SQLite3)

add_library(sandyd_store STATIC database.cc integrity.cc masked_objects.cc revocations.cc
  schema.cc script_cache.cc script_text.cc store.cc tool_pins.cc)
target_link_libraries(sandyd_store PUBLIC sandy_api_proto PRIVATE sandy_crypto SQLite::SQLite3)

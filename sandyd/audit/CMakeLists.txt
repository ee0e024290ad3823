add_library(sandyd_audit STATIC chain.cc checker.cc envelope.cc files.cc log.cc query.cc verify.cc)
target_link_libraries(sandyd_audit PUBLIC sandy_base PRIVATE sandy_crypto
  nlohmann_json::nlohmann_json)

add_library(sandyd_servers STATIC
  config.cc failure.cc fleet.cc gather.cc ledger.cc masker.cc plan.cc server.cc tool_call.cc
  toolbox.cc traffic.cc turnstile.cc)
target_link_libraries(sandyd_servers
  PUBLIC sandyd_pool sandyd_store sandy_bridge_proto sandy_masking PRIVATE sandy_crypto)

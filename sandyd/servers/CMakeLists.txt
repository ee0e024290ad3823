add_library(sandyd_servers STATIC
  config.cc failure.cc fleet.cc gather.cc masker.cc plan.cc server.cc tool_call.cc
  toolbox.cc traffic.cc turnstile.cc)
target_link_libraries(sandyd_servers
  PUBLIC sandyd_pool sandyd_store sandy_bridge_proto PRIVATE sandy_crypto)

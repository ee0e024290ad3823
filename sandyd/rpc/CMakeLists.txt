add_library(sandyd_rpc STATIC accounts.cc audit_handlers.cc caller_names.cc channel_server.cc
  explain.cc front_door.cc gate.cc handlers.cc listener.cc metrics.cc service.cc stall_watch.cc
  subordinate_uids.cc user_handlers.cc)
target_link_libraries(sandyd_rpc PUBLIC sandyd_upkeep PRIVATE sandy_accounts sandy_api_grpc PkgConfig::SYSTEMD
  ${SUBID})

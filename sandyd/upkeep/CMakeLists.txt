add_library(sandyd_upkeep STATIC enforce.cc journal.cc reload.cc revocation.cc steward.cc)
target_link_libraries(sandyd_upkeep PUBLIC sandyd_daemon PRIVATE PkgConfig::SYSTEMD)

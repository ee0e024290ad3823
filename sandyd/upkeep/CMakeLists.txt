add_library(sandyd_upkeep STATIC journal.cc reload.cc steward.cc)
target_link_libraries(sandyd_upkeep PUBLIC sandyd_daemon PRIVATE PkgConfig::SYSTEMD)

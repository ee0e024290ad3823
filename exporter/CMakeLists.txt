add_executable(sandy-metrics main.cc)
target_link_libraries(sandy-metrics PRIVATE sandy_client CLI11::CLI11 PkgConfig::PROMETHEUS)

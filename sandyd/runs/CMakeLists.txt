add_library(sandyd_runs STATIC
  access.cc credentials.cc executor.cc home_files.cc manager.cc operator_renewer.cc order.cc
  output_file.cc queue.cc result.cc rulings.cc run.cc specs.cc supervisor.cc traffic.cc type_check.cc)
target_link_libraries(sandyd_runs
  PUBLIC sandyd_backends sandyd_egress sandyd_store
  PRIVATE sandy_crypto nlohmann_json::nlohmann_json)

add_library(sandyd_runs STATIC
  access.cc archive.cc aws_judge.cc aws_usage.cc cluster_access.cc credentials.cc evidence.cc
  executor.cc follow.cc
  home_files.cc job.cc listing.cc manager.cc masked_reads.cc operator_renewer.cc order.cc
  output_file.cc queue.cc result.cc rulings.cc run.cc runner_link.cc script_tools.cc snippet.cc
  supervisor.cc traffic.cc)
target_link_libraries(sandyd_runs
  PUBLIC sandyd_copies sandyd_servers
  PRIVATE sandy_crypto nlohmann_json::nlohmann_json)

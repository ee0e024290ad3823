add_library(sandyd_runs STATIC executor.cc manager.cc order.cc output_file.cc queue.cc result.cc
  run.cc specs.cc supervisor.cc traffic.cc type_check.cc)
target_link_libraries(sandyd_runs PUBLIC sandyd_backends sandyd_egress sandyd_store PRIVATE
  sandy_crypto)

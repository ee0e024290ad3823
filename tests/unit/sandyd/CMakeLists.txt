sandy_unit_test(sandyd_test
  SOURCES access_test.cc accounts_test.cc audit_test.cc aws_usage_test.cc budget_test.cc
    image_test.cc jails_test.cc landlock_test.cc masked_objects_test.cc microvm_test.cc
    script_cache_test.cc servers_test.cc store_test.cc
  DEPS sandyd_audit sandyd_image sandyd_jails sandyd_pool sandyd_runs sandyd_store sandy_crypto
    sandyd_rpc sandy_confine sandy_file_server sandy_mux)
target_compile_definitions(sandyd_test PRIVATE SANDY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

sandy_unit_test(client_test
  SOURCES access_cache_test.cc credentials_test.cc executions_test.cc files_test.cc kubeconfig_test.cc
    masking_test.cc operating_test.cc output_test.cc profiles_test.cc
  DEPS sandy_client sandy_masking sandyctl_output)

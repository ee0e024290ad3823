sandy_unit_test(client_test
  SOURCES credentials_test.cc files_test.cc output_test.cc
  DEPS sandy_client sandyctl_output)

sandy_unit_test(base_test
  SOURCES capture_test.cc channel_test.cc names_test.cc text_test.cc tree_test.cc trusted_path_test.cc
  DEPS sandy_jail_proto sandy_tree)

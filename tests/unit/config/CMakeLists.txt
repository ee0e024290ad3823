sandy_unit_test(config_test SOURCES config_test.cc document_test.cc DEPS sandy_config)

sandy_unit_test(gather_test SOURCES request_test.cc DEPS sandy_gather)

sandy_unit_test(ask_test SOURCES plan_test.cc DEPS sandy_ask)

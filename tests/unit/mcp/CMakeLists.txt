sandy_unit_test(mcp_test
  SOURCES framing_test.cc gather_call_test.cc sandbox_call_test.cc server_test.cc DEPS sandy_shim)

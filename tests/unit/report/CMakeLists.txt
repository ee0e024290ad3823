sandy_unit_test(report_test
  SOURCES formats_test.cc report_test.cc verify_test.cc
  DEPS sandy_report sandyd_audit)
target_compile_definitions(report_test PRIVATE SANDY_V1_REPORTS="${CMAKE_CURRENT_SOURCE_DIR}/v1")

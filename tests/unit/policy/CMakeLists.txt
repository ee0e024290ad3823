sandy_unit_test(policy_test
  SOURCES accounts_test.cc aws_request_test.cc aws_test.cc destinations_test.cc fairness_test.cc
    load_test.cc mandate_test.cc masking_test.cc mcp_test.cc observability_test.cc packages_test.cc
    parse_test.cc
  DEPS sandy_policy)
target_compile_definitions(policy_test PRIVATE SANDY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

sandy_unit_test(gateway_test
  SOURCES egress_test.cc http_test.cc identities_test.cc kubernetes_test.cc naming_test.cc network_test.cc
    clock_test.cc path_test.cc replies_test.cc signing_test.cc support.cc
  DEPS sandy_gateway_logic nlohmann_json::nlohmann_json)
sandy_unit_test(aws_facts_test SOURCES aws_facts_test.cc DEPS sandy_gateway_logic)

# One program for each top-level folder of the source.
sandy_unit_test(lib_test FOLDERS lib/base lib/confine lib/mcp
  DEPS sandy_cgroup sandy_confine sandy_mcp sandy_tree)
sandy_unit_test(masking_test FOLDERS lib/masking DEPS sandy_gateway ZLIB::ZLIB)
sandy_unit_test(policy_test FOLDERS policy DEPS sandy_policy)
sandy_unit_test(sandyd_test FOLDERS sandyd DEPS sandyd_core sandy_crypto sandy_docker sandy_tree)
target_compile_definitions(sandyd_test PRIVATE SANDY_LIBEXEC_DIR="${SANDY_LIBEXEC_DIR}")
add_dependencies(sandyd_test sandy-spawn sandy-gateway)
sandy_unit_test(gateway_test FOLDERS gateway
  DEPS sandy_gateway CURL::libcurl nlohmann_json::nlohmann_json)
sandy_unit_test(gateway_approvals_test FOLDERS gateway/approvals
  DEPS sandy_gateway ZLIB::ZLIB nlohmann_json::nlohmann_json)
# sandy-gateway, linked a second time, because scripts/sanitize replaces the one in libexec.
add_executable(gateway_under_test ${PROJECT_SOURCE_DIR}/gateway/main.cc)
set_target_properties(gateway_under_test PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
target_link_libraries(gateway_under_test PRIVATE sandy_gateway)
target_compile_definitions(gateway_test PRIVATE SANDY_GATEWAY="$<TARGET_FILE:gateway_under_test>")
add_dependencies(gateway_test gateway_under_test)
sandy_unit_test(guest_test FOLDERS guest DEPS sandy_microvm)
sandy_unit_test(client_test FOLDERS client DEPS sandy_masking sandyctl_commands)
sandy_unit_test(approval_view_test FOLDERS client/approvals DEPS sandy_client)
sandy_unit_test(config_test FOLDERS client/ask client/config client/gather client/import client/oauth
  DEPS sandy_ask sandy_import)
sandy_unit_test(report_test FOLDERS client/report DEPS sandy_report sandyd_core)
target_compile_definitions(report_test PRIVATE
  SANDY_V1_REPORTS="${CMAKE_CURRENT_SOURCE_DIR}/client/report/v1"
  SANDY_V2_REPORTS="${CMAKE_CURRENT_SOURCE_DIR}/client/report/v2")
sandy_unit_test(bundle_test FOLDERS client/bundle DEPS sandy_bundle)
sandy_unit_test(shim_test FOLDERS mcp-shim DEPS sandy_shim)

find_package(GTest REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)

# `cmake --build build --target tests` builds all that scripts/test runs.
add_custom_target(tests)

function(sandy_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;DEPS")
  add_executable(${name} ${arg_SOURCES})
  target_link_libraries(${name} PRIVATE ${arg_DEPS} GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name})
  add_dependencies(tests ${name})
endfunction()

add_subdirectory(unit/base)
add_subdirectory(unit/client)
add_subdirectory(unit/gateway)
add_subdirectory(unit/gateway_http2)
add_subdirectory(unit/mcp)
add_subdirectory(unit/policy)
add_subdirectory(unit/sandyd)
add_subdirectory(conformance)
add_subdirectory(e2e/tools)

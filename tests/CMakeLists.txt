find_package(GTest REQUIRED)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test-bin)
# The code under test comes from the product's own libraries. Optimising the tests around it would
# take far longer than it saves.
set(CMAKE_CXX_FLAGS_RELEASE -O0)
set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)

# `cmake --build build --target tests` builds all that scripts/test runs.
add_custom_target(tests)
add_custom_target(unit_tests)

# A GoogleTest program of all the .cc files in FOLDERS.
function(sandy_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "FOLDERS;SOURCES;DEPS")
  list(TRANSFORM arg_FOLDERS APPEND /*.cc)
  file(GLOB sources CONFIGURE_DEPENDS ${arg_FOLDERS} ${arg_SOURCES})
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${arg_DEPS} GTest::gmock GTest::gtest_main)
  target_compile_definitions(${name} PRIVATE SANDY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  sandy_compile_by_folder(${name})
  add_test(NAME ${name} COMMAND ${name})
  add_dependencies(tests ${name})
  if(CMAKE_CURRENT_SOURCE_DIR MATCHES "/tests/unit$")
    add_dependencies(unit_tests ${name})
  endif()
endfunction()

add_subdirectory(unit)
add_subdirectory(conformance)
add_subdirectory(e2e/tools)
add_subdirectory(masking)
add_subdirectory(fuzz)

add_subdirectory(guides)

# Apart from main, so that unit tests can link it.
add_library(sandy_shim STATIC
  gather_tools.cc inline_result.cc sandbox_call.cc sandbox_tool.cc search_tool.cc service.cc tools.cc)
target_link_libraries(sandy_shim PUBLIC sandy_gather sandy_mcp)

add_executable(sandy-mcp main.cc)
target_link_libraries(sandy-mcp PRIVATE sandy_shim sandy_guides_mcp sandy_mcp CLI11::CLI11)

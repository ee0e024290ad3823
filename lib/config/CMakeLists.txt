add_library(sandy_config STATIC
  command.cc config.cc document.cc manifest.cc mcp_config.cc secrets.cc values.cc)
target_link_libraries(sandy_config PUBLIC sandy_client PRIVATE sandy_masking sandy_policy)

# All but main.cc, so that tests can link it.
sandy_library(sandy_shim PUBLIC sandy_gather sandy_mcp PRIVATE sandy_access sandy_guides)

add_executable(sandy-mcp main.cc)
target_link_libraries(sandy-mcp PRIVATE sandy_shim CLI11::CLI11)

# All but main.cc, so that tests can link it.
sandy_library(sandy_shim FOLDERS . remote
  PUBLIC sandy_gather sandy_mcp PRIVATE sandy_access sandy_bundle sandy_crypto sandy_guides sandy_shim_proto sandy_tree
    PkgConfig::CMARK)

add_executable(sandy-mcp main.cc)
target_link_libraries(sandy-mcp PRIVATE sandy_shim sandy_libcurl_at_start CLI11::CLI11)

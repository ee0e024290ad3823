# All but main.cc, so that tests can link it.
sandy_library(sandy_front FOLDERS . auth cluster http mcp pages
  PUBLIC sandy_client sandy_mcp sandy_policy sandy_shim_proto OpenSSL::SSL
  PRIVATE sandy_crypto Boost::headers PkgConfig::CJOSE)

add_executable(sandy-mcp-http main.cc)
target_link_libraries(sandy-mcp-http PRIVATE sandy_front sandy_libcurl_at_start CLI11::CLI11)

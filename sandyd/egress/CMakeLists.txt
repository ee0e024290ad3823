add_library(sandyd_egress STATIC gateway_link.cc gateway_pool.cc ledger.cc resolver_files.cc)
target_link_libraries(sandyd_egress PUBLIC sandyd_image sandyd_secrets sandy_gateway_proto)

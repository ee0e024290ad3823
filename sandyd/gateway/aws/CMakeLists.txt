target_sources(sandy_gateway_logic PRIVATE
  assume_role.cc call.cc catalog.cc errors.cc identities.cc imds.cc naming.cc routing.cc sigv4.cc)
target_sources(sandy_gateway_server PRIVATE destination.cc)

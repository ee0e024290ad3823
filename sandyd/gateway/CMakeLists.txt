# Parsing and decisions over plain values, with no I/O.
add_library(sandy_gateway_logic STATIC
  address.cc dns.cc http1.cc http_parser.cc message.cc path.cc screen.cc site.cc uri.cc
  egress/bound_secrets.cc egress/signing.cc egress/tenant.cc http2/translate.cc kubernetes/naming.cc)
target_link_libraries(sandy_gateway_logic
  PUBLIC sandy_addresses sandy_crypto sandy_gateway_proto PRIVATE Boost::headers OpenSSL::Crypto)

# Masking of what is not a reply: texts that sandyd hands over, and what it records.
add_library(sandy_gateway_texts STATIC mask_texts.cc record_masker.cc)
target_link_libraries(sandy_gateway_texts
  PUBLIC sandy_gateway_proto sandy_masking PRIVATE nlohmann_json::nlohmann_json)

# Sockets, TLS and the channel to sandyd.
add_library(sandy_gateway_server STATIC
  async.cc connections.cc credential_requests.cc daemon_link.cc exchange.cc exchange_reply.cc
  gateway.cc listener.cc origin.cc resolver.cc run.cc spares.cc stream.cc tls.cc
  egress/destination.cc egress/opaque.cc http2/relay.cc http2/server.cc
  kubernetes/cluster.cc kubernetes/destination.cc)
target_link_libraries(sandy_gateway_server
  PUBLIC sandy_gateway_filters sandy_gateway_texts Boost::headers OpenSSL::SSL
  PRIVATE PkgConfig::NGHTTP2)

add_subdirectory(aws)
add_subdirectory(filters)

add_executable(sandy-gateway main.cc)
target_link_libraries(sandy-gateway PRIVATE sandy_gateway_server)
set_target_properties(sandy-gateway PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SANDY_LIBEXEC_DIR})

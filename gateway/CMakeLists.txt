# All but main.cc, so that tests can link it.
sandy_library(sandy_gateway FOLDERS . approvals aws credentials egress filters http http2 kubernetes net recording
    replay webhooks
  PUBLIC sandy_addresses sandy_body_file sandy_crypto sandy_gateway_proto sandy_masking Boost::headers OpenSSL::SSL
  PRIVATE EXPAT::EXPAT PkgConfig::NGHTTP2 PkgConfig::RE2 PkgConfig::YAML ZLIB::ZLIB
    nlohmann_json::nlohmann_json)
# Where GCC 12 inlines Asio's allocator for coroutine frames, it wrongly sees a mismatched pair.
target_compile_options(sandy_gateway PRIVATE -Wno-mismatched-new-delete)

sandy_helper(sandy-gateway SOURCES main.cc DEPS sandy_gateway)

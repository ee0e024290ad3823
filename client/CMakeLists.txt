# runs/checks.cc includes each health check as a string literal.
foreach(check baseline.ts connect.ts versions.sh)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS runs/checks/${check})
  file(READ runs/checks/${check} source)
  file(CONFIGURE OUTPUT checks/${check}.inc CONTENT "R\"script(@source@)script\"\n" @ONLY)
endforeach()

sandy_library(sandy_client FOLDERS approvals common credentials oauth rpc runs views workspace
  PUBLIC sandy_api_proto nlohmann_json::nlohmann_json
  PRIVATE sandy_addresses sandy_api_grpc sandy_credentials sandy_crypto sandy_masking sandy_policy
    sandy_tree EXPAT::EXPAT PkgConfig::YAML)
target_include_directories(sandy_client PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(sandy_client SYSTEM PUBLIC ${CURL_INCLUDE_DIRS})

# common/libcurl.cc opens libcurl when it is first needed. A server links this to have it loaded from the start. That also
# tells sandyd to put it in the jail of a remote user's shim, and the packages to carry it.
add_library(sandy_libcurl_at_start INTERFACE)
target_link_options(sandy_libcurl_at_start INTERFACE "LINKER:--push-state,--no-as-needed,-lcurl,--pop-state")

sandy_library(sandy_config FOLDERS config PUBLIC sandy_client PRIVATE sandy_masking sandy_policy)
sandy_library(sandy_access FOLDERS access PUBLIC sandy_config)
sandy_library(sandy_evidence FOLDERS evidence PUBLIC sandy_client
  PRIVATE sandy_crypto OpenSSL::Crypto PkgConfig::ZSTD)
sandy_library(sandy_report FOLDERS report report/format1 PUBLIC sandy_evidence
  PRIVATE sandy_crypto PkgConfig::CMARK PkgConfig::RE2)
sandy_library(sandy_bundle FOLDERS bundle PUBLIC sandy_report PkgConfig::ABSL_CONTAINERS
  PRIVATE sandy_crypto PkgConfig::MINIZIP ZLIB::ZLIB)
sandy_library(sandy_replay FOLDERS replay PUBLIC sandy_evidence PRIVATE sandy_crypto)
sandy_library(sandy_gather FOLDERS gather PUBLIC sandy_config sandy_report PRIVATE sandy_policy)
sandy_library(sandy_import FOLDERS import
  PUBLIC sandy_config PRIVATE sandy_crypto sandy_masking sandy_policy PkgConfig::RE2)
sandy_library(sandy_ask FOLDERS ask PUBLIC sandy_gather PRIVATE PkgConfig::RE2)
# Without this, valijson aborts on a schema that it cannot read.
target_compile_definitions(sandy_ask PRIVATE VALIJSON_USE_EXCEPTIONS=1)

# Everything that is built here runs as root.

# sandyd, without main.cc so that tests can link it.
sandy_library(sandyd_core
  FOLDERS . approvals audit backends disk evidence gateways image jails maintenance mcp_servers output_copies pool remote replays
    rpc runs runtimes search secrets sessions store
  PUBLIC sandy_api_proto sandy_body_file sandy_bridge_proto sandy_cgroup sandy_gateway_proto sandy_image_proto
    sandy_jail_proto sandy_policy sandy_sync
  PRIVATE sandy_accounts sandy_api_grpc sandy_credentials sandy_crypto sandy_docker_proto
    sandy_search_proto sandy_shim_proto sandy_tree sandy_vm_proto nlohmann_json::nlohmann_json OpenSSL::Crypto
    SQLite::SQLite3 ${SUBID})
add_executable(sandyd main.cc)
target_link_libraries(sandyd PRIVATE sandyd_core CLI11::CLI11)

# sandy-spawn builds native jails, and sandy-docker has an engine build them.
sandy_library(sandy_spawn FOLDERS spawn PUBLIC sandy_confine)
sandy_helper(sandy-spawn SOURCES spawn/main.cc DEPS sandy_spawn)

sandy_library(sandy_docker FOLDERS docker
  PUBLIC sandy_cgroup sandy_docker_proto sandy_spawn nlohmann_json::nlohmann_json
  PRIVATE Boost::headers)
sandy_helper(sandy-docker SOURCES docker/main.cc DEPS sandy_docker)

set_target_properties(sandy-spawn sandy-docker PROPERTIES SANDY_PROTOBUF_LITE ON)

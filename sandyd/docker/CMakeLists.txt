add_library(sandy_docker_spec STATIC container_spec.cc)
target_link_libraries(sandy_docker_spec PUBLIC sandy_confine sandy_cgroup nlohmann_json::nlohmann_json)

sandy_helper(sandy-docker
  SOURCES chores.cc container.cc engine.cc main.cc
  DEPS sandy_docker_spec sandy_docker_proto sandy_crypto CURL::libcurl)
sandy_helper(sandy-entry STATIC SOURCES entry.cc DEPS sandy_confine)

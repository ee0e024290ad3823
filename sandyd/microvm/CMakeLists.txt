add_library(sandy_mux STATIC mux.cc)
target_link_libraries(sandy_mux PUBLIC sandy_vm_proto)

add_library(sandy_file_server STATIC relay/exports.cc relay/file_server.cc)
target_link_libraries(sandy_file_server PUBLIC sandy_base)

sandy_helper(sandy-relay STATIC SOURCES relay/main.cc DEPS sandy_mux sandy_file_server)
sandy_helper(sandy-agent STATIC
  SOURCES agent/machine.cc agent/main.cc agent/warden.cc
  DEPS sandy_mux sandy_confine sandy_cgroup sandy_other_ports)

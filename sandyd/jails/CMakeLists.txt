add_library(sandy_cgroup STATIC cgroup.cc cgroup_mounts.cc)
target_link_libraries(sandy_cgroup PUBLIC sandy_base)

# The microVM's agent uses this too.
add_library(sandy_other_ports STATIC other_ports.cc)
target_link_libraries(sandy_other_ports PUBLIC sandy_base sandy_guest_proto)

add_library(sandyd_jails STATIC host_trust.cc jail.cc libraries.cc plan.cc shares.cc uid_pool.cc)
target_link_libraries(sandyd_jails PUBLIC sandy_cgroup sandy_jail_proto sandy_policy)

add_library(sandyd_jails STATIC cgroup.cc cgroup_mounts.cc host_trust.cc jail.cc libraries.cc
  plan.cc uid_pool.cc)
target_link_libraries(sandyd_jails PUBLIC sandy_jail_proto)

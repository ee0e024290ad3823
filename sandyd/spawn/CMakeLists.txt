# sandy-docker, sandy-entry and the microVM's agent confine with the same code. Libraries are named, so
# that static programs get the archives.
add_library(sandy_confine STATIC
  attach.cc child.cc confine.cc identity.cc landlock.cc mounts.cc namespaces.cc rootfs.cc seccomp.cc
  watch.cc)
target_link_libraries(sandy_confine PUBLIC sandy_jail_proto ${SECCOMP_LIBRARIES} ${CAP_LIBRARIES})

sandy_helper(sandy-spawn SOURCES main.cc DEPS sandy_confine)

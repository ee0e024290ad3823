add_executable(sandy-spawn
  attach.cc child.cc confine.cc identity.cc landlock.cc main.cc mounts.cc namespaces.cc rootfs.cc
  seccomp.cc)
target_link_libraries(sandy-spawn PRIVATE sandy_jail_proto PkgConfig::SECCOMP PkgConfig::CAP)
set_target_properties(sandy-spawn PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${SANDY_LIBEXEC_DIR})

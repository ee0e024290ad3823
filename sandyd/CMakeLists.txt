# The programs that sandyd starts.
add_subdirectory(gateway)
add_subdirectory(guest)
add_subdirectory(spawn)

# sandyd itself, from the bottom up.
add_library(sandyd_installation STATIC installation.cc)
target_link_libraries(sandyd_installation PUBLIC sandy_base)
add_subdirectory(audit)
add_subdirectory(store)
add_subdirectory(secrets)
add_subdirectory(jails)
add_subdirectory(image)
add_subdirectory(backends)
add_subdirectory(egress)
add_subdirectory(runs)
add_subdirectory(sessions)
add_library(sandyd_daemon STATIC daemon.cc)
target_link_libraries(sandyd_daemon PUBLIC sandyd_sessions PRIVATE sandy_crypto)
add_subdirectory(rpc)

add_executable(sandyd main.cc)
target_link_libraries(sandyd PRIVATE sandyd_rpc CLI11::CLI11 PkgConfig::SYSTEMD)

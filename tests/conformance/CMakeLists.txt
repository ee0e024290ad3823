add_executable(probe probe.cc)
target_link_options(probe PRIVATE -static)
set_target_properties(probe PROPERTIES POSITION_INDEPENDENT_CODE OFF)

sandy_unit_test(confinement_test SOURCES confinement_test.cc DEPS sandyd_core)
target_compile_definitions(confinement_test PRIVATE SANDY_PROBE="$<TARGET_FILE:probe>"
  SANDY_PROBE_ANSWERS="${CMAKE_CURRENT_SOURCE_DIR}/answers.txt")
add_dependencies(confinement_test probe sandy-init sandy-spawn sandy-gateway sandy-docker sandy-entry
  sandy-relay sandy-agent sandy-runner sandy-command sandy_guest_programs)

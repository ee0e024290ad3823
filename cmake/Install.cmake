# `cmake --install build` copies the programs into a prefix that only root can change.

install(TARGETS sandyd sandyctl sandy-mcp sandy-mcp-http sandy-metrics DESTINATION bin)
install(DIRECTORY ${SANDY_SHARE_DIR} DESTINATION share)
install(FILES policy/default.txtpb DESTINATION share/sandy RENAME default-policy.txtpb)
install(DIRECTORY docs examples DESTINATION share/doc/sandy)
install(FILES CHANGELOG.md CONTRIBUTING.md README.md SECURITY.md DESTINATION share/doc/sandy)
install(FILES LICENSE DESTINATION share/doc/sandy RENAME copyright)

install(FILES systemd/sandy.sysusers DESTINATION lib/sysusers.d RENAME sandy.conf)
install(FILES systemd/sandy.tmpfiles DESTINATION lib/tmpfiles.d RENAME sandy.conf)
# The units name the default prefix. The real one is known only when installing.
file(GLOB units CONFIGURE_DEPENDS systemd/*.service systemd/*.socket systemd/*.timer)
install(FILES ${units} DESTINATION lib/systemd/system)
install(CODE "set(units \"${units}\")")
install(CODE [[
  foreach(unit IN LISTS units)
    cmake_path(GET unit FILENAME name)
    file(READ ${unit} text)
    string(REPLACE "=/usr/local/bin/" "=${CMAKE_INSTALL_PREFIX}/bin/" text "${text}")
    file(WRITE "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/lib/systemd/system/${name}" "${text}")
  endforeach()
]])

# Manual pages and shell completions, written from what the programs say of themselves.
set(manuals ${PROJECT_BINARY_DIR}/manuals)
file(GLOB manual_sources CONFIGURE_DEPENDS packaging/manuals/*.ts)
add_custom_command(
  OUTPUT ${manuals}/man/man8/sandyd.8.gz
  COMMAND ${SANDY_NODE} --no-warnings ${PROJECT_SOURCE_DIR}/packaging/manuals/main.ts
          ${PROJECT_BINARY_DIR}/bin ${manuals}
  DEPENDS sandyd sandyctl sandy-mcp sandy-mcp-http sandy-metrics ${manual_sources})
add_custom_target(sandy_manuals ALL DEPENDS ${manuals}/man/man8/sandyd.8.gz)
install(DIRECTORY ${manuals}/ DESTINATION share)

# A Node that scripts/setup fetched comes along. One that the host had is linked.
cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${SANDY_NODE} node_was_fetched)
if(node_was_fetched)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/deps/node/bin ${PROJECT_BINARY_DIR}/deps/node/lib
    DESTINATION libexec/sandy/nodejs USE_SOURCE_PERMISSIONS MESSAGE_NEVER)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/deps/node/share/licenses DESTINATION share/doc/sandy OPTIONAL)
  file(CREATE_LINK nodejs/bin/node ${PROJECT_BINARY_DIR}/node SYMBOLIC)
else()
  file(CREATE_LINK ${SANDY_NODE} ${PROJECT_BINARY_DIR}/node SYMBOLIC)
endif()
install(FILES ${PROJECT_BINARY_DIR}/node DESTINATION libexec/sandy)

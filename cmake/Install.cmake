# `cmake --install build` copies the programs into a prefix that only root can change.

install(TARGETS sandyd sandyctl sandy-mcp DESTINATION bin)
install(TARGETS sandy-gateway DESTINATION libexec/sandy)
install(DIRECTORY ${SANDY_SHARE_DIR} DESTINATION share)
install(FILES systemd/sandyd.service systemd/sandyd.socket DESTINATION lib/systemd/system)

# A Node that scripts/setup fetched comes along. One that the host had is linked.
cmake_path(IS_PREFIX PROJECT_BINARY_DIR ${SANDY_NODE} node_was_fetched)
if(node_was_fetched)
  install(DIRECTORY ${PROJECT_BINARY_DIR}/deps/node/bin ${PROJECT_BINARY_DIR}/deps/node/lib
    DESTINATION libexec/sandy/nodejs USE_SOURCE_PERMISSIONS MESSAGE_NEVER)
  file(CREATE_LINK nodejs/bin/node ${PROJECT_BINARY_DIR}/node SYMBOLIC)
else()
  file(CREATE_LINK ${SANDY_NODE} ${PROJECT_BINARY_DIR}/node SYMBOLIC)
endif()
install(FILES ${PROJECT_BINARY_DIR}/node DESTINATION libexec/sandy)

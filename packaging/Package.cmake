# `cmake --build build --target package` makes build/sandy_VERSION_ARCH.deb.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME sandy)
set(CPACK_PACKAGE_CONTACT "Sandy's maintainers <maintainers@sandy.invalid>" CACHE STRING
  "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "sandboxes in which AI agents investigate infrastructure")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Agents run shell commands, Python and TypeScript against AWS, Kubernetes,
Prometheus and Loki, or call third-party MCP servers. A sandbox holds no secret,
and each request is checked against an allowlist and recorded before credentials
are added outside it.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_COMPRESSION_TYPE zstd)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
  "awscli, curl, jq, kubectl | kubernetes-client, python3, python3-boto3, python3-kubernetes")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "cpio, docker.io, erofs-utils, kmod, linux-image-cloud-amd64, qemu-system-x86")
foreach(file conffiles postinst prerm postrm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/debian/${file})
endforeach()
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)

# With DESTDIR, the units get the prefix that they will have.
set(CPACK_SET_DESTDIR ON)
set(CPACK_INSTALL_PREFIX /usr)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
  OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/debian/Depends.cmake)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian/Arrange.cmake)
set(CPACK_SANDY_BUILD ${PROJECT_BINARY_DIR})
set(CPACK_SANDY_NODE ${SANDY_NODE})
set(CPACK_SANDY_NODE_IS_BUNDLED ${node_was_fetched})
set(CPACK_VERBATIM_VARIABLES ON)
include(CPack)

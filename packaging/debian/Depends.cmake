# Run by CPack. Its own search for dependencies would also read the bundled Node's private libraries.

set(scratch ${CPACK_SANDY_BUILD}/shlibdeps)
file(WRITE ${scratch}/debian/control "")
file(GLOB programs ${CPACK_SANDY_BUILD}/bin/* ${CPACK_SANDY_BUILD}/libexec/sandy/sandy-*)
execute_process(COMMAND dpkg-shlibdeps -O --warnings=0 ${programs} WORKING_DIRECTORY ${scratch}
  OUTPUT_VARIABLE libraries OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
string(REPLACE "shlibs:Depends=" "" libraries "${libraries}")
set(CPACK_DEBIAN_PACKAGE_DEPENDS "${libraries}, ca-certificates, systemd")

if(CPACK_SANDY_NODE STREQUAL "/usr/bin/node")
  string(APPEND CPACK_DEBIAN_PACKAGE_DEPENDS ", nodejs (>= 24), nodejs (<< 25), npm")
elseif(NOT CPACK_SANDY_NODE_IS_BUNDLED)
  message(FATAL_ERROR "The package would need ${CPACK_SANDY_NODE}, which no Debian package provides. "
    "Take it off PATH and run scripts/setup again, which then fetches a Node to bundle.")
endif()

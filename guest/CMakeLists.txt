# OpenSSL's older interface brings in SHA-256 alone, where the newer would bring the whole library.
sandy_helper(sandy-init STATIC
  SOURCES init/boundary.cc init/digest.cc init/main.cc init/output_meter.cc init/output_quota.cc
  DEPS sandy_guest_proto -l:libcrypto.a)
target_compile_definitions(sandy-init PRIVATE OPENSSL_API_COMPAT=10101)

# For shell commands and Python. A sandbox has sandy-command as `sandy`.
foreach(name runner command)
  file(GLOB sources CONFIGURE_DEPENDS ${name}/*.cc)
  sandy_helper(sandy-${name} STATIC SOURCES ${sources} DEPS sandy_guest_proto nlohmann_json::nlohmann_json)
  sandy_compile_by_folder(sandy-${name})
endforeach()

sandy_helper(sandy-entry STATIC SOURCES docker_entry/main.cc DEPS sandy_confine)

sandy_library(sandy_microvm FOLDERS microvm microvm/relay PUBLIC sandy_vm_proto)
sandy_helper(sandy-relay STATIC SOURCES microvm/relay/main.cc DEPS sandy_microvm)
sandy_helper(sandy-agent STATIC
  SOURCES microvm/agent/guest_supervisor.cc microvm/agent/machine.cc microvm/agent/main.cc
  DEPS sandy_microvm sandy_confine sandy_cgroup)

configure_file(microvm/make-initrd.sh ${SANDY_SHARE_DIR}/guest/microvm/make-initrd.sh COPYONLY)

configure_file(bridge/node.sh ${SANDY_LIBEXEC_DIR}/sandy-node COPYONLY)
install(PROGRAMS ${SANDY_LIBEXEC_DIR}/sandy-node DESTINATION libexec/sandy)

# The TypeScript that runs in jails, with its types stripped. scripts/lint checks the types.
file(GLOB_RECURSE guest_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  node/*.ts bridge/*.ts builder/*.ts modules/*.ts)
list(FILTER guest_sources EXCLUDE REGEX "\\.d\\.ts$|^node/(messages|runner)\\.ts$")
set(guest_outputs)
foreach(source ${guest_sources})
  string(REGEX REPLACE "\\.ts$" ".js" output ${SANDY_SHARE_DIR}/guest/${source})
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${SANDY_NODE} --no-warnings ${PROJECT_SOURCE_DIR}/cmake/strip-types.mjs
            ${CMAKE_CURRENT_SOURCE_DIR}/${source} ${output}
    DEPENDS ${source} ${PROJECT_SOURCE_DIR}/cmake/strip-types.mjs)
  list(APPEND guest_outputs ${output})
endforeach()

add_subdirectory(protobuf)

# Every run starts the runner, and Node loads one file faster than twenty. esbuild comes with the protobuf generator.
set(runner ${SANDY_SHARE_DIR}/guest/node/runner.js)
add_custom_command(
  OUTPUT ${runner}
  COMMAND ${SANDY_NODE} ${CMAKE_CURRENT_BINARY_DIR}/protobuf/node_modules/esbuild/bin/esbuild node/runner.ts
          --outfile=${runner} --bundle --external:./messages.js --format=esm --platform=node
          --keep-names --log-level=warning
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  DEPENDS node/runner.ts ${guest_sources} protobuf/package-lock.json)
add_custom_target(sandy_guest_programs ALL DEPENDS ${guest_outputs} ${runner})
add_dependencies(sandy_guest_programs sandy_guest_messages)

# These are used as they are. The checker reads the types of Sandy's own modules from their source.
file(GLOB_RECURSE guest_data CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  modules/* node/*.d.ts pypi/*.py python/*.py shell/*.sh)
foreach(file ${guest_data})
  configure_file(${file} ${SANDY_SHARE_DIR}/guest/${file} COPYONLY)
endforeach()

# The image is built from these lockfiles, the extract of botocore's models, and this Node.
foreach(file package.json package-lock.json bridge/package.json bridge/package-lock.json botocore.txt)
  configure_file(packages/${file} ${SANDY_SHARE_DIR}/packages/${file} COPYONLY)
endforeach()
# This is part of the image's recipe, so that a release with only a newer Node rebuilds the image too.
execute_process(COMMAND ${SANDY_NODE} --version OUTPUT_VARIABLE node_version COMMAND_ERROR_IS_FATAL ANY)
file(CONFIGURE OUTPUT ${SANDY_SHARE_DIR}/packages/node-version CONTENT "${node_version}")
file(MAKE_DIRECTORY ${SANDY_LIBEXEC_DIR})
file(CREATE_LINK ${SANDY_NODE} ${SANDY_LIBEXEC_DIR}/node SYMBOLIC)

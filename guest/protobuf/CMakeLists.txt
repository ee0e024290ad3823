# Makes guest/node/messages.js from the .proto files.
#
# Every run is a new Node process, so the codec must load quickly. ts-proto writes plain encode and decode
# functions, which need no descriptors at start. esbuild then keeps only the messages that
# node/messages.ts names, and joins them with the wire reader and writer in one file.

set(work ${CMAKE_CURRENT_BINARY_DIR})
file(REAL_PATH ${SANDY_NODE} node)
cmake_path(GET node PARENT_PATH node_folder)
set(with_node ${CMAKE_COMMAND} -E env --modify PATH=path_list_prepend:${node_folder})

configure_file(package.json package.json COPYONLY)
configure_file(package-lock.json package-lock.json COPYONLY)
add_custom_command(
  OUTPUT installed.stamp
  COMMAND ${with_node} npm ci --ignore-scripts --prefer-offline --no-audit --no-fund --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch installed.stamp
  DEPENDS ${work}/package.json ${work}/package-lock.json
  COMMENT "Installing the guest's protobuf generator from npm")

set(protos sandy/internal/bridge sandy/internal/guest sandy/internal/search sandy/v1/sandy)
list(TRANSFORM protos REPLACE ".+" "${PROJECT_SOURCE_DIR}/proto/\\0.proto" OUTPUT_VARIABLE sources)
list(TRANSFORM protos REPLACE ".+" "${work}/generated/\\0.ts" OUTPUT_VARIABLE generated)
set(options
  env=node              # A `bytes` field is a Buffer.
  forceLong=number      # A 64-bit field is a number, and decoding throws if a number cannot hold it.
  enumsAsLiterals=true  # guest/tsconfig.json allows no `enum`.
  importSuffix=.js outputJsonMethods=false outputServices=none unrecognizedEnum=false useExactTypes=false)
list(JOIN options "," options)
add_custom_command(
  OUTPUT ${generated}
  COMMAND ${with_node} ${PROTOC} -I ${PROJECT_SOURCE_DIR}/proto
          --plugin=node_modules/.bin/protoc-gen-ts_proto --ts_proto_opt=${options} --ts_proto_out=generated
          ${sources}
  DEPENDS ${sources} ${work}/installed.stamp)

set(entry ${PROJECT_SOURCE_DIR}/guest/node/messages.ts)
set(bundle ${SANDY_SHARE_DIR}/guest/node/messages.js)
add_custom_command(
  OUTPUT ${bundle}
  COMMAND ${SANDY_NODE} ${PROJECT_SOURCE_DIR}/cmake/bundle-messages.mjs ${entry} ${bundle}
  DEPENDS ${entry} ${generated} ${PROJECT_SOURCE_DIR}/cmake/bundle-messages.mjs)
add_custom_target(sandy_guest_messages DEPENDS ${bundle})

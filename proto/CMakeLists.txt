set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB_RECURSE all_protos CONFIGURE_DEPENDS *.proto)

# Makes the library `target` from one file. With GRPC, it holds that file's service stubs alone.
function(sandy_proto_library target file)
  cmake_parse_arguments(PARSE_ARGV 2 arg "GRPC" "" "DEPS")
  if(arg_GRPC)
    set(stem ${generated}/${file}.grpc.pb)
    set(flags --grpc_out=${generated} --plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN})
  else()
    set(stem ${generated}/${file}.pb)
    set(flags --cpp_out=${generated})
  endif()
  add_custom_command(
    OUTPUT ${stem}.cc ${stem}.h
    COMMAND ${PROTOC} -I . ${flags} ${file}.proto
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    DEPENDS ${all_protos})
  add_library(${target} STATIC ${stem}.cc)
  target_compile_options(${target} PRIVATE -w -O1)
  target_include_directories(${target} SYSTEM PUBLIC ${generated})
  target_link_libraries(${target} PUBLIC sandy_base ${arg_DEPS})
endfunction()

sandy_proto_library(sandy_policy_proto sandy/v1/policy)
sandy_proto_library(sandy_evidence_proto sandy/v1/evidence)
sandy_proto_library(sandy_approval_proto sandy/v1/approval)
sandy_proto_library(sandy_api_proto sandy/v1/sandy DEPS sandy_approval_proto sandy_evidence_proto)
sandy_proto_library(sandy_api_grpc sandy/v1/sandy GRPC DEPS sandy_api_proto PkgConfig::GRPC)
sandy_proto_library(sandy_bridge_proto sandy/internal/bridge)
sandy_proto_library(sandy_docker_proto sandy/internal/docker)
sandy_proto_library(sandy_gateway_proto sandy/internal/gateway)
sandy_proto_library(sandy_guest_proto sandy/internal/guest)
sandy_proto_library(sandy_jail_proto sandy/internal/jail)
sandy_proto_library(sandy_image_proto sandy/internal/image)
sandy_proto_library(sandy_vm_proto sandy/internal/vm DEPS sandy_guest_proto sandy_jail_proto)
sandy_proto_library(sandy_search_proto sandy/internal/search DEPS sandy_api_proto)

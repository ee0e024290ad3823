add_library(sandy_base STATIC
  capture.cc channel.cc endpoint_path.cc file.cc folder_size.cc hosts.cc local_socket.cc log.cc
  names.cc process.cc status.cc text.cc time.cc trusted_path.cc version.cc)
target_link_libraries(sandy_base PUBLIC sandy_third_party)
set_source_files_properties(version.cc PROPERTIES COMPILE_DEFINITIONS SANDY_VERSION="${PROJECT_VERSION}")

# Apart from the rest, so that sandy-spawn and sandy-init link no OpenSSL.
add_library(sandy_crypto STATIC crypto.cc)
target_link_libraries(sandy_crypto PUBLIC sandy_base PRIVATE OpenSSL::Crypto)

# Apart from the rest, since a static program cannot use getaddrinfo.
add_library(sandy_addresses STATIC addresses.cc)
target_link_libraries(sandy_addresses PUBLIC sandy_base)

add_library(sandy_tree STATIC tree.cc)
target_link_libraries(sandy_tree PUBLIC sandy_base PRIVATE sandy_crypto)

find_package(EXPAT REQUIRED)

# Reads the values of a document in any of AWS's formats.
add_library(sandy_gateway_aws_documents STATIC cbor.cc documents.cc)
target_link_libraries(sandy_gateway_aws_documents
  PUBLIC sandy_base PRIVATE EXPAT::EXPAT ZLIB::ZLIB nlohmann_json::nlohmann_json)

# Finds the accounts and buckets in a value.
add_library(sandy_gateway_aws_names STATIC data_parameters.cc owner_names.cc)
target_link_libraries(sandy_gateway_aws_names PUBLIC sandy_base PRIVATE PkgConfig::RE2)

target_sources(sandy_gateway_logic PRIVATE
  assume_role.cc call.cc catalog.cc clock.cc errors.cc facts.cc headers.cc identities.cc imds.cc
  naming.cc parameters.cc queries.cc routing.cc sigv4.cc)
target_link_libraries(sandy_gateway_logic PUBLIC sandy_gateway_aws_documents sandy_gateway_aws_names)
target_sources(sandy_gateway_server PRIVATE checks.cc destination.cc ownership.cc ownership_cache.cc)
# Where GCC 12 inlines Asio's allocator for coroutine frames, it wrongly sees a mismatched pair.
set_source_files_properties(checks.cc TARGET_DIRECTORY sandy_gateway_server
  PROPERTIES COMPILE_OPTIONS -Wno-mismatched-new-delete)

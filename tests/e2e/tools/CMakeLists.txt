# They put every operation of the image through the product's code, faster than a sandbox could.
add_executable(name-requests name_requests.cc)
target_link_libraries(name-requests PRIVATE sandy_gateway_logic)

add_executable(decide-read-only decide_read_only.cc)
target_link_libraries(decide-read-only PRIVATE sandy_policy)

add_dependencies(tests name-requests decide-read-only)

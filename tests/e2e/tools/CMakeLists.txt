# They put every operation of the image through the product's code, faster than a sandbox could.
add_executable(name-requests name_requests.cc)
target_link_libraries(name-requests PRIVATE sandy_gateway)

add_executable(decide-read-only decide_read_only.cc)
target_link_libraries(decide-read-only PRIVATE sandy_policy)

add_dependencies(tests name-requests decide-read-only)

# Runs a program as if the kernel lacked a feature.
add_executable(kernel-without kernel_without.cc)
target_link_libraries(kernel-without PRIVATE ${SECCOMP_LIBRARIES})
add_dependencies(tests kernel-without)

# A directory of accounts that tests can change, stop or hang.
add_library(nss_directory MODULE nss_directory.cc)
set_target_properties(nss_directory PROPERTIES
  SUFFIX .so.2 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
add_dependencies(tests nss_directory)

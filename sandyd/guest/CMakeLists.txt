# OpenSSL's older interface brings in SHA-256 alone, where the newer would bring the whole library.
sandy_helper(sandy-init STATIC
  SOURCES init/boundary.cc init/digest.cc init/main.cc init/output_meter.cc init/output_quota.cc
  DEPS sandy_guest_proto -l:libcrypto.a)
target_compile_definitions(sandy-init PRIVATE OPENSSL_API_COMPAT=10101)

# The TypeScript that runs in jails, with its types stripped. scripts/lint checks the types.
file(GLOB_RECURSE guest_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  runtime/*.ts builder/*.ts modules/*.ts)
list(FILTER guest_sources EXCLUDE REGEX "\\.d\\.ts$")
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
add_custom_target(sandy_guest_programs ALL DEPENDS ${guest_outputs})

# The checker reads the types of Sandy's own modules from their source.
file(GLOB_RECURSE guest_data CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  modules/* runtime/*.d.ts)
foreach(file ${guest_data})
  configure_file(${file} ${SANDY_SHARE_DIR}/guest/${file} COPYONLY)
endforeach()

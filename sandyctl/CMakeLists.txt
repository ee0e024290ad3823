# All but main.cc, so that tests can link it.
sandy_library(sandyctl_commands
  PUBLIC sandy_client
  PRIVATE sandy_access sandy_addresses sandy_ask sandy_bundle sandy_crypto sandy_guides sandy_import sandy_policy
    sandy_replay sandy_report CLI11::CLI11)

add_executable(sandyctl main.cc)
target_link_libraries(sandyctl PRIVATE sandyctl_commands)

# How output is presented, apart from the commands so that unit tests can link it.
add_library(sandyctl_output STATIC diagnosis.cc format.cc moment.cc relay.cc)
target_link_libraries(sandyctl_output PUBLIC sandy_client)

add_executable(sandyctl
  ask.cc attend.cc audit.cc audit_view.cc cache.cc check.cc command.cc doctor.cc exec.cc gather.cc
  image.cc import.cc main.cc policy.cc print.cc report.cc resource.cc run.cc search.cc session.cc skill.cc
  user.cc aws_addresses.cc)
target_link_libraries(sandyctl PRIVATE
  sandy_addresses sandy_ask sandy_guides sandy_import sandy_report sandyctl_output sandy_policy CLI11::CLI11)

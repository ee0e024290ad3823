add_library(sandy_policy STATIC
  aws.cc aws_actions.cc endpoint.cc load.cc parse.cc policy.cc)
target_link_libraries(sandy_policy PUBLIC sandy_policy_proto)

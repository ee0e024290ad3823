add_library(sandy_policy STATIC
  aws.cc aws_access.cc aws_actions.cc destinations.cc egress.cc endpoint.cc fairness.cc
  kubernetes.cc limits.cc load.cc mandate.cc masking.cc mcp.cc packages.cc parse.cc policy.cc)
target_sources(sandy_policy PRIVATE observability.cc read_api.cc unsafe_gets.cc)
target_sources(sandy_policy PRIVATE aws_grant.cc)
target_link_libraries(sandy_policy PUBLIC sandy_policy_proto)

add_library(sandy_policy STATIC
  accounts.cc aws.cc aws_access.cc aws_actions.cc aws_caps.cc aws_grant.cc aws_ownership.cc
  aws_publishers.cc destinations.cc egress.cc endpoint.cc fairness.cc kubernetes.cc limits.cc load.cc
  mandate.cc masking.cc mcp.cc name_resolver.cc observability.cc packages.cc parse.cc policy.cc
  read_api.cc syntax_hints.cc unknown_actions.cc unsafe_gets.cc)
target_link_libraries(sandy_policy PUBLIC sandy_policy_proto PRIVATE sandy_accounts)

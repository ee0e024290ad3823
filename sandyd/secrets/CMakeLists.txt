add_library(sandyd_secrets STATIC command_notes.cc mask_tag_key.cc operator_aws.cc secret_file.cc)
target_link_libraries(sandyd_secrets
  PUBLIC sandy_api_proto sandy_policy_proto PRIVATE sandy_credentials sandy_crypto)

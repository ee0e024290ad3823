# checks.cc includes each health check as a string literal.
foreach(check baseline connect)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS checks/${check}.ts)
  file(READ checks/${check}.ts source)
  file(CONFIGURE OUTPUT checks/${check}.ts.inc CONTENT "R\"script(@source@)script\"\n" @ONLY)
endforeach()

add_library(sandy_client STATIC
  access.cc access_cache.cc aws_access.cc aws_config.cc aws_profile.cc aws_settings.cc aws_variables.cc
  background_renewer.cc checks.cc cluster_access.cc connections.cc
  daemon.cc environment.cc execution.cc execution_view.cc helper.cc image.cc imds.cc
  json.cc kube_credentials.cc kube_oidc.cc kubeconfig.cc output_copy.cc output_folder.cc output_page.cc
  masked_counts.cc process.cc renewer.cc run.cc run_report.cc shape_masking.cc
  run_stream.cc search.cc session_folder.cc sessions.cc snapshot.cc snippet_result.cc
  resumption.cc terminal_filter.cc transcript.cc yaml.cc)
target_include_directories(sandy_client PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(sandy_client
  PUBLIC sandy_api_proto nlohmann_json::nlohmann_json
  PRIVATE sandy_api_grpc sandy_credentials sandy_crypto sandy_masking sandy_tree CURL::libcurl PkgConfig::YAML)

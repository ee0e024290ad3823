add_library(sandyd_sessions STATIC manager.cc word_names.cc)
target_link_libraries(sandyd_sessions PUBLIC sandyd_runs PRIVATE sandy_crypto)

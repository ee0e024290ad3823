add_library(sandy_import STATIC
  choose.cc files.cc import.cc options.cc plan.cc proposal.cc registry.cc repin.cc review.cc source.cc
  terminal.cc)
target_link_libraries(sandy_import PUBLIC sandy_config PRIVATE sandy_crypto sandy_policy CURL::libcurl)

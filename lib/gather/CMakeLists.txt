add_library(sandy_gather STATIC canonical.cc gather.cc request.cc servers.cc status_view.cc view.cc)
target_link_libraries(sandy_gather PUBLIC sandy_config sandy_report)

add_library(sandyd_backends STATIC host_programs.cc native.cc registry.cc)
target_link_libraries(sandyd_backends PUBLIC sandyd_image sandy_guest_proto sandy_policy)

add_library(sandyd_disk STATIC reserve.cc)
target_link_libraries(sandyd_disk PUBLIC sandy_policy)

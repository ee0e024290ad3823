add_library(sandy_accounts STATIC lookup.cc lookup_pool.cc)
target_link_libraries(sandy_accounts PUBLIC sandy_base)

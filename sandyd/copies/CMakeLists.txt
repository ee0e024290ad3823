add_library(sandyd_copies STATIC copies.cc)
target_link_libraries(sandyd_copies PUBLIC sandyd_backends sandyd_disk PRIVATE sandy_crypto sandy_tree)

add_library(sandyd_image STATIC
  builder.cc builder_jail.cc image.cc manager.cc npm_settings.cc package_shelf.cc seal.cc shelf.cc)
target_link_libraries(sandyd_image PUBLIC sandy_policy sandyd_installation sandyd_jails sandyd_audit
  sandy_image_proto sandy_api_proto PRIVATE sandy_crypto)

foreach(file package.json package-lock.json bridge/package.json bridge/package-lock.json)
  configure_file(packages/${file} ${SANDY_SHARE_DIR}/packages/${file} COPYONLY)
endforeach()
file(MAKE_DIRECTORY ${SANDY_LIBEXEC_DIR})
file(CREATE_LINK ${SANDY_NODE} ${SANDY_LIBEXEC_DIR}/node SYMBOLIC)

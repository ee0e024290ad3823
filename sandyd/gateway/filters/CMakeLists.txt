add_library(sandy_gateway_filters STATIC
  chain.cc event_stream_masker.cc mask_filter.cc range.cc reply_form.cc)
target_link_libraries(sandy_gateway_filters PUBLIC sandy_gateway_logic sandy_masking PRIVATE ZLIB::ZLIB)

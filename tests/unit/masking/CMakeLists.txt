sandy_unit_test(masking_test
  SOURCES documents_test.cc filters_test.cc text_test.cc DEPS sandy_gateway_filters ZLIB::ZLIB)

add_library(sandy_masking STATIC
  assignments.cc cbor_masker.cc collections.cc columns.cc document_masker.cc encoded.cc
  file_masker.cc finder.cc json_masker.cc known_secrets.cc mask.cc mask_detector.cc names.cc
  pattern.cc private_keys.cc program_forms.cc rules.cc shapes.cc text_masker.cc value_masker.cc
  value_text.cc values.cc xml_masker.cc)
target_link_libraries(sandy_masking
  PUBLIC sandy_crypto PkgConfig::ABSL_CONTAINERS PRIVATE PkgConfig::RE2 ZLIB::ZLIB)
# Every byte of every reply passes through here. This lets the compiler inline within a file.
target_compile_options(sandy_masking PRIVATE -fno-semantic-interposition)

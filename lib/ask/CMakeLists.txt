pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)

add_library(sandy_ask STATIC ask.cc chat.cc engine.cc http.cc plan.cc schema.cc)
target_link_libraries(sandy_ask PUBLIC sandy_gather PRIVATE CURL::libcurl PkgConfig::RE2)
# Otherwise valijson aborts on a schema that it cannot read.
set_source_files_properties(schema.cc PROPERTIES COMPILE_DEFINITIONS VALIJSON_USE_EXCEPTIONS=1)

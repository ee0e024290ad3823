# libFuzzer targets, which scripts/fuzz runs. Clang compiles the parsers again, with coverage and
# sanitizers, and all that they call comes from the ordinary libraries.
find_program(SANDY_CLANG clang++-22)
if(NOT SANDY_CLANG)
  return()
endif()
add_custom_target(fuzzers)

set(with_clang ${CMAKE_CURRENT_SOURCE_DIR}/with-compiler ${SANDY_CLANG})
set(CMAKE_CXX_COMPILER_LAUNCHER ${with_clang})
set(CMAKE_CXX_LINKER_LAUNCHER ${with_clang})
set(CMAKE_CXX_FLAGS_RELEASE "-O1 -gline-tables-only")
set(sanitizers -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
add_compile_options(${sanitizers} -Wno-error -include ${CMAKE_CURRENT_SOURCE_DIR}/json_layout.h)
# The ordinary libraries hold each instrumented file again, within its folder's unit. The linker takes
# the first definition, which is the instrumented one.
add_link_options(${sanitizers} LINKER:--allow-multiple-definition)

# Each of TARGETS is a NAME_fuzzer.cc here.
function(sandy_fuzzers parsers)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "FOLDER" "SOURCES;TARGETS;DEPS")
  list(TRANSFORM arg_SOURCES PREPEND ${PROJECT_SOURCE_DIR}/${arg_FOLDER}/)
  add_library(${parsers} OBJECT ${arg_SOURCES})
  sandy_compile_by_folder(${parsers})
  set_target_properties(${parsers} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  target_link_libraries(${parsers} PUBLIC ${arg_DEPS})
  foreach(name IN LISTS arg_TARGETS)
    add_executable(${name}_fuzzer ${name}_fuzzer.cc)
    target_link_libraries(${name}_fuzzer PRIVATE ${parsers})
    add_dependencies(fuzzers ${name}_fuzzer)
  endforeach()
endfunction()

sandy_fuzzers(fuzzed_gateway FOLDER gateway
  SOURCES net/dns.cc http/http1.cc http/http_parser.cc http/path.cc http/uri.cc filters/range.cc
    http2/translate.cc aws/catalog.cc aws/naming.cc aws/routing.cc aws/sigv4.cc kubernetes/naming.cc
    aws/cbor.cc aws/documents.cc aws/facts.cc aws/owner_names.cc aws/parameters.cc
    ../tests/unit/gateway/support.cc
  TARGETS dns http2 naming replies signing DEPS sandy_gateway)
get_target_property(masking_sources sandy_masking SOURCES)
sandy_fuzzers(fuzzed_filters FOLDER lib
  SOURCES ${masking_sources} ../gateway/filters/chain.cc
    ../gateway/filters/event_stream_masker.cc ../gateway/filters/mask_filter.cc
  TARGETS filters DEPS sandy_gateway nlohmann_json::nlohmann_json)
sandy_fuzzers(fuzzed_mcp FOLDER lib/mcp SOURCES framer.cc json_rpc.cc TARGETS framing DEPS sandy_mcp)
sandy_fuzzers(fuzzed_microvm FOLDER guest/microvm
  SOURCES mux.cc relay/exports.cc relay/file_server.cc TARGETS channel files DEPS sandy_microvm)
sandy_fuzzers(fuzzed_import FOLDER client/import
  SOURCES choose.cc cloud_access.cc command_line.cc editor.cc entry.cc listing.cc names.cc pasted.cc plan.cc
    proposal.cc registry.cc relaxed_json.cc releases.cc terminal.cc user_choices.cc
  TARGETS import DEPS sandy_import PkgConfig::RE2)
sandy_fuzzers(fuzzed_report FOLDER client/report
  SOURCES containment.cc excerpt.cc html.cc line.cc markdown.cc series.cc summary.cc verify.cc
    format1/compare.cc format1/html.cc format1/markdown.cc format1/verify.cc
  TARGETS report DEPS sandy_report PkgConfig::CMARK PkgConfig::RE2)
sandy_fuzzers(fuzzed_bundle FOLDER client/bundle
  SOURCES bundle.cc key_file.cc layout.cc verify.cc zip_format.cc zip_reader.cc
  TARGETS bundle DEPS sandy_bundle)
sandy_fuzzers(fuzzed_rpc FOLDER sandyd
  SOURCES runs/access.cc runs/cluster_access.cc runs/credentials.cc runs/snippet.cc
    runs/validated_run.cc mcp_servers/config.cc mcp_servers/plan.cc rpc/audit_handlers.cc
    rpc/explain.cc audit/query.cc ../lib/base/names.cc ../policy/endpoint.cc ../policy/mcp.cc
  TARGETS rpc DEPS sandyd_core)
sandy_fuzzers(fuzzed_front FOLDER mcp-http
  SOURCES http/exchange.cc auth/claims.cc auth/key_set.cc mcp/headers.cc mcp/session_id.cc
  TARGETS front DEPS sandy_front Boost::headers)

#include <absl/strings/str_cat.h>

#include "client/gather/tool_catalog.h"
#include "lib/base/limits.h"
#include "mcp-shim/guidance.h"
#include "mcp-shim/tools.h"

namespace sandy::shim {
namespace {

constexpr size_t kRoomForUsage = 1000;

using mcp::Arguments;
using mcp::Json;
using mcp::ToolResult;
using Type = mcp::Parameter::Type;

constexpr const char* kUsage =
    "Run a hit's cli in a shell or its example as code, or a relevant script as cached.";

absl::StatusOr<v1::SearchRequest> ToRequest(const Arguments& arguments) {
  const std::string name = arguments.String("methodName");
  const std::string query = arguments.String("query");
  if (!name.empty() && !query.empty() && name != query) {
    return absl::InvalidArgumentError(R"(give "methodName" or "query", and not both)");
  }
  v1::SearchRequest request;
  request.set_query(name.empty() ? query : name);
  request.set_document_type(arguments.String("documentType"));
  request.set_category(arguments.String("category"));
  request.set_library(arguments.String("library"));
  for (const std::string& category : arguments.Strings("exclude.categories")) {
    request.add_exclude_categories(category);
  }
  for (const std::string& library : arguments.Strings("exclude.libraries")) {
    request.add_exclude_libraries(library);
  }
  request.set_limit(arguments.Integer("limit"));
  request.set_offset(arguments.Integer("offset"));
  return request;
}

// The text is two blocks: the summary and cached scripts, and then the hits.
absl::StatusOr<ToolResult> Search(gather::ToolCatalog& catalog, const Arguments& arguments,
                                  mcp::Call& call, size_t limit) {
  ASSIGN_OR_RETURN(v1::SearchRequest request, ToRequest(arguments));
  ASSIGN_OR_RETURN(client::SearchReport report,
                   catalog.Search(std::move(request), call.stop_token()));
  // Hits are left out here, so that the summary and `hasMore` say where the next page starts.
  while (report.response.hits_size() > 1 &&
         mcp::Serialize(client::ToJson(report)).size() + kRoomForUsage > limit) {
    report.response.mutable_hits()->RemoveLast();
  }
  Json json = client::ToJson(report);
  json["usage"] = kUsage;
  json["paths"] = {{"scriptsDirectory", nullptr}};  // Cached scripts are in sandyd's database.
  std::string text = absl::StrCat(client::Summary(report), " ", kUsage);
  if (const Json& scripts = json["relevantScripts"]; !scripts.empty()) {
    absl::StrAppend(&text, "\nrelevantScripts: ", mcp::Serialize(scripts));
  }
  std::string hits = mcp::Serialize(json["results"]);
  return ToolResult{
      .text = std::move(text), .structured = std::move(json), .appendix = std::move(hits)};
}

std::vector<mcp::Parameter> Parameters() {
  return {
      {.name = "methodName", .description = "A name, or plain words."},
      {.name = "query", .description = "Same as methodName."},
      {.name = "documentType", .choices = {"method", "type", "function", "tool", "script", "all"}},
      {.name = "category", .description = "Such as list or read."},
      {.name = "library", .description = "A package name."},
      {.name = "exclude",
       .type = Type::kObject,
       .members = {{.name = "categories", .type = Type::kStrings},
                   {.name = "libraries", .type = Type::kStrings}}},
      {.name = "limit", .type = Type::kInteger, .maximum = kMaxSearchHits},
      {.name = "offset", .type = Type::kInteger, .maximum = kMaxSearchOffset}};
}

}  // namespace

mcp::Tool SearchTool(const std::shared_ptr<State>& state) {
  const auto catalog = std::make_shared<gather::ToolCatalog>(state->daemon, state->config);
  return {
      .name = "sandy_search_tools",
      .aliases = {"prodisco_searchTools"},
      .title = "Search APIs",
      .description = kSearchDescription,
      .parameters = Parameters(),
      .hints = {.read_only = true, .destructive = false, .idempotent = true, .open_world = false},
      .handler = [catalog, state](const Arguments& arguments, mcp::Call& call) {
        return Search(*catalog, arguments, call, state->LimitsFor(call).result_bytes);
      }};
}

}  // namespace sandy::shim

#include "client/views/search.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <nlohmann/json.hpp>

#include "client/common/terminal_filter.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::client {
namespace {

bool HasMore(const SearchReport& report) {
  return report.request.offset() + report.response.hits().size() < report.response.total_matches();
}

void AddText(const char* key, const std::string& text, Json& json) {
  if (!text.empty()) json[key] = StripEscapes(text);
}

Json FieldToJson(const v1::SearchField& field) {
  Json json = Json::object();
  AddText("name", field.name(), json);
  AddText("type", field.type(), json);
  json["optional"] = field.optional();
  AddText("description", field.description(), json);
  return json;
}

Json HitToJson(const v1::SearchHit& hit) {
  Json json = Json::object();
  AddText("id", hit.id(), json);
  AddText("documentType", hit.document_type(), json);
  AddText("name", hit.name(), json);
  AddText("description", hit.description(), json);
  AddText("library", hit.library(), json);
  AddText("category", hit.category(), json);
  AddText(hit.document_type() == "tool" ? "server" : "className", hit.class_name(), json);
  AddText("signature", hit.signature(), json);
  const bool is_type = hit.document_type() == "type";
  if (is_type) AddText("typeKind", hit.category(), json);
  for (const v1::SearchField& field : hit.parameters()) {
    json[is_type ? "properties" : "parameters"].push_back(FieldToJson(field));
  }
  if (hit.omitted_parameters() > 0) {
    json[is_type ? "omittedProperties" : "omittedParameters"] = hit.omitted_parameters();
  }
  AddText("returnType", hit.return_type(), json);
  AddText("example", hit.example(), json);
  AddText("cli", hit.cli(), json);
  AddText("action", hit.action(), json);
  json["allowed"] = hit.allowed();
  if (hit.needs_approval()) json["needsApproval"] = true;
  AddText("reason", hit.reason(), json);
  return json;
}

Json Facets(const v1::SearchResponse& response) {
  Json json = {
      {"documentType", Json::object()}, {"library", Json::object()}, {"category", Json::object()}};
  for (const v1::Facet& facet : response.facets()) {
    const auto counts = json.find(facet.field());
    if (counts != json.end()) (*counts)[StripEscapes(facet.value())] = facet.count();
  }
  return json;
}

std::string DescribeMatches(const SearchReport& report) {
  const uint64_t total = report.response.total_matches();
  if (total == 0) return "Nothing matches. Try other words, or fewer filters.";
  const std::string found = absl::StrCat("Found ", total, total == 1 ? " match" : " matches");
  if (report.response.hits().empty()) return found + ", all before this offset.";
  const uint64_t end = report.request.offset() + report.response.hits().size();
  std::string text =
      absl::StrCat(found, "; showing ", report.request.offset() + 1, " to ", end, ".");
  if (HasMore(report) && end <= kMaxSearchOffset) {
    absl::StrAppend(&text, " More are at offset ", end, ".");
  }
  if (report.response.hits().rbegin()->example().empty()) {
    text += " For a later hit's details, search for its name or set a limit.";
  }
  return text;
}

}  // namespace

absl::StatusOr<SearchReport> Search(const Daemon& daemon, v1::SearchRequest request) {
  for (std::string* filter :
       {request.mutable_document_type(), request.mutable_category(), request.mutable_library()}) {
    *filter = *filter == "all" ? "" : ToValidUtf8(*filter);
  }
  for (auto* list : {request.mutable_exclude_categories(), request.mutable_exclude_libraries()}) {
    for (std::string& name : *list) name = ToValidUtf8(name);
  }
  request.set_query(ToValidUtf8(absl::StripAsciiWhitespace(request.query())));
  const absl::Time started = absl::Now();
  ASSIGN_OR_RETURN(v1::SearchResponse response, daemon.Search(request));
  return SearchReport{std::move(request), std::move(response), absl::Now() - started, {}};
}

std::string Summary(const SearchReport& report) {
  std::string text = DescribeMatches(report);
  for (const std::string& sentence : report.omissions) absl::StrAppend(&text, " ", sentence);
  return text;
}

Json ToJson(const SearchReport& report) {
  Json results = Json::array();
  for (const v1::SearchHit& hit : report.response.hits()) results.push_back(HitToJson(hit));
  Json scripts = Json::array();
  for (const v1::ScriptHit& script : report.response.scripts()) {
    Json classes = Json::array();
    for (const std::string& name : script.api_classes()) classes.push_back(StripEscapes(name));
    scripts.push_back({{"filename", script.name()},
                       {"description", StripEscapes(script.description())},
                       {"apiClasses", classes}});
  }
  return {{"summary", Summary(report)},
          {"results", results},
          {"totalMatches", report.response.total_matches()},
          {"relevantScripts", scripts},
          {"facets", Facets(report.response)},
          {"pagination",
           {{"offset", report.request.offset()},
            {"limit", report.request.limit() == 0 ? kDefaultSearchHits : report.request.limit()},
            {"hasMore", HasMore(report)}}},
          {"searchTime", absl::ToInt64Milliseconds(report.time)}};
}

}  // namespace sandy::client

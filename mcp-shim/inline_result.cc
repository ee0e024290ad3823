#include "mcp-shim/inline_result.h"

#include <nlohmann/json.hpp>

#include "lib/base/text.h"

namespace sandy::shim {
namespace {

using mcp::Json;

constexpr size_t kShortestCut = 200;
constexpr size_t kMostEntries = 100;  // More could never fit.

bool Fits(const Json& result) { return mcp::Serialize(result).size() <= kInlineResultBytes; }

void CutTexts(Json& entries, const char* key, size_t max_bytes) {
  for (Json& entry : entries) {
    if (!mcp::Member(entry, key).is_string()) continue;
    auto& text = entry[key].get_ref<std::string&>();
    const size_t bytes = text.size();
    if (bytes <= max_bytes) continue;
    text.resize(Utf8Prefix(text, max_bytes).size());
    entry.emplace("cutFromBytes", bytes);  // An earlier cut's figure stays.
  }
}

void KeepFirst(Json& result, const char* list, const char* tally, size_t count) {
  const size_t size = result[list].size();
  if (size <= count) return;
  result[list].get_ref<Json::array_t&>().resize(count);
  result[tally] = result.value(tally, size_t{0}) + size - count;
}

}  // namespace

bool FitFindings(Json& result) {
  for (const char* key : {"reportContent", "progress"}) {
    if (Fits(result)) return false;
    if (result.erase(key) > 0) result["omittedFields"].push_back(key);
  }
  if (Fits(result)) return false;

  const auto keep = [&result](size_t count) {
    KeepFirst(result, "claims", "omittedClaims", count);
    KeepFirst(result, "gaps", "omittedGaps", count);
  };
  keep(kMostEntries);
  for (size_t bytes = kInlineResultBytes; bytes >= kShortestCut && !Fits(result);
       bytes -= bytes / 8) {
    CutTexts(result["claims"], "text", bytes);
    CutTexts(result["gaps"], "detail", bytes);
  }
  for (size_t count = kMostEntries; count > 0 && !Fits(result); --count) keep(count);
  return true;
}

bool FitStatus(Json& status) {
  if (Fits(status)) return false;
  Json& servers = status["mcp"]["servers"];
  for (Json& server : servers) {
    for (Json& tool : server["tools"]) tool.erase("inputSchema");
  }
  for (size_t bytes = kInlineResultBytes; bytes > 0 && !Fits(status); bytes /= 2) {
    for (Json& server : servers) CutTexts(server["tools"], "description", bytes);
  }
  return true;
}

}  // namespace sandy::shim

#include "mcp-shim/inline_result.h"

#include <algorithm>

#include <nlohmann/json.hpp>

#include "client/runs/transcript.h"
#include "lib/base/text.h"

namespace sandy::shim {
namespace {

using mcp::Json;

constexpr size_t kShortestCut = 200;
constexpr size_t kMostEntries = 100;  // More could never fit.

size_t SizeOf(const Json& json) { return mcp::Serialize(json).size(); }

size_t SizeOf(const mcp::ToolResult& result) {
  return std::max(SizeOf(result.structured), result.text.size() + result.appendix.size());
}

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

struct List {
  std::string key;
  Json::array_t* entries;
  size_t bytes;
  size_t omitted = 0;
};

// Those of the result itself, and of the verdict in a status.
void FindLists(Json& object, std::vector<List>& lists) {
  for (const auto& [key, value] : object.items()) {
    if (key == "result" && value.is_object()) FindLists(value, lists);
    if (!value.is_array()) continue;
    auto& entries = value.get_ref<Json::array_t&>();
    lists.push_back({key, &entries, SizeOf(value)});
    if (key != "tests") continue;
    // The tests that passed are the first to be left out.
    std::ranges::stable_partition(
        entries, [](const Json& test) { return mcp::Member(test, "passed") != true; });
  }
}

// The last entry, but the oldest of progress. Returns the bytes saved.
size_t LeaveOutOne(List& list) {
  const auto dropped = list.key == "progress" ? list.entries->begin() : list.entries->end() - 1;
  const size_t bytes = SizeOf(*dropped) + 1;
  list.entries->erase(dropped);
  list.bytes -= bytes;
  ++list.omitted;
  return bytes;
}

}  // namespace

bool FitFindings(Json& result, size_t limit) {
  for (const char* key : {"reportContent", "progress"}) {
    if (SizeOf(result) <= limit) return false;
    if (result.erase(key) > 0) result["omittedFields"].push_back(key);
  }
  if (SizeOf(result) <= limit) return false;

  const auto keep = [&result](size_t count) {
    KeepFirst(result, "claims", "omittedClaims", count);
    KeepFirst(result, "gaps", "omittedGaps", count);
    if (result.contains("changes")) KeepFirst(result, "changes", "omittedChanges", count);
    if (result.contains("withdrawn")) KeepFirst(result, "withdrawn", "omittedWithdrawn", count);
    if (result.contains("approvals")) KeepFirst(result, "approvals", "omittedApprovals", count);
  };
  keep(kMostEntries);
  for (size_t bytes = limit; bytes >= kShortestCut && SizeOf(result) > limit; bytes -= bytes / 8) {
    CutTexts(result["claims"], "text", bytes);
    CutTexts(result["gaps"], "detail", bytes);
  }
  for (size_t count = kMostEntries; count > 0 && SizeOf(result) > limit; --count) keep(count);
  return true;
}

bool FitStatus(Json& status, size_t limit) {
  if (SizeOf(status) <= limit) return false;
  Json& servers = status["mcp"]["servers"];
  for (Json& server : servers) {
    for (Json& tool : server["tools"]) tool.erase("inputSchema");
  }
  for (size_t bytes = limit; bytes > 0 && SizeOf(status) > limit; bytes /= 2) {
    for (Json& server : servers) CutTexts(server["tools"], "description", bytes);
  }
  return true;
}

void FitLists(mcp::ToolResult& result, size_t limit) {
  if (SizeOf(result) <= limit) return;
  constexpr size_t kRoomForCounts = 200;
  Json& json = result.structured;
  std::vector<List> lists;
  FindLists(json, lists);
  size_t total = SizeOf(json) + kRoomForCounts;
  size_t in_lists = 0;
  for (const List& list : lists) in_lists += list.bytes;
  while (total > limit && in_lists > limit / 3) {
    List& longest = *std::ranges::max_element(
        lists, {}, [](const List& list) { return list.entries->size() > 1 ? list.bytes : 0; });
    if (longest.entries->size() <= 1) break;
    const size_t saved = LeaveOutOne(longest);
    total -= saved;
    in_lists -= saved;
  }
  for (const List& list : lists) {
    if (list.omitted == 0) continue;
    Json& count = json["omitted"][list.key];
    count = (count.is_null() ? 0 : count.get<size_t>()) + list.omitted;
  }
  result = mcp::ToolResult::Of(std::move(json), result.is_error);
}

size_t FirstPageBytes(size_t limit) { return std::min(client::kInlineOutputBytes, limit * 3 / 4); }

mcp::ToolResult FitOutput(size_t limit, const std::function<mcp::ToolResult(size_t)>& make) {
  size_t max_bytes = FirstPageBytes(limit);
  while (true) {
    mcp::ToolResult result = make(max_bytes);
    FitLists(result, limit);
    const size_t size = SizeOf(result);
    if (size <= limit || max_bytes == kShortestCut) return result;
    max_bytes = std::max(kShortestCut, max_bytes * limit / size * 7 / 8);
  }
}

}  // namespace sandy::shim

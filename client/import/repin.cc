#include "client/import/repin.h"

#include <algorithm>
#include <map>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/config/document.h"
#include "client/import/terminal.h"
#include "lib/base/crypto.h"
#include "lib/base/text.h"

namespace sandy::importer {
namespace {

using Lines = std::vector<std::string>;

constexpr size_t kContext = 3;
constexpr size_t kMaxTableCells = 4'000'000;

// Indented, with a new line after each "\n" in a string. What is not strict JSON stays as it is.
Lines Layout(const std::string& json) {
  const absl::StatusOr<client::Json> value = config::ParseDocument(json);
  if (!value.ok()) return {json};
  const std::string text = value->dump(2);
  Lines lines(1);
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '\n') {
      lines.emplace_back();
      continue;
    }
    lines.back().push_back(text[i]);
    if (text[i] != '\\') continue;
    lines.back().push_back(text[++i]);
    if (text[i] == 'n') lines.emplace_back("      ");
  }
  return lines;
}

struct Edit {
  char mark;  // ' ', '-' or '+'.
  absl::string_view line;
};

// By the longest common subsequence. Texts too long for that are shown whole.
std::vector<Edit> Compare(const Lines& before, const Lines& after) {
  const size_t width = after.size() + 1;
  const bool affordable = (before.size() + 1) * width <= kMaxTableCells;
  std::vector<uint32_t> common(affordable ? (before.size() + 1) * width : 0);
  for (size_t i = before.size(); affordable && i-- > 0;) {
    for (size_t j = after.size(); j-- > 0;) {
      const size_t cell = i * width + j;
      common[cell] = before[i] == after[j] ? common[cell + width + 1] + 1
                                           : std::max(common[cell + width], common[cell + 1]);
    }
  }
  std::vector<Edit> edits;
  size_t i = 0;
  size_t j = 0;
  while (i < before.size() && j < after.size()) {
    if (before[i] == after[j]) {
      edits.push_back({' ', before[i++]});
      ++j;
    } else if (!affordable || common[(i + 1) * width + j] >= common[i * width + j + 1]) {
      edits.push_back({'-', before[i++]});
    } else {
      edits.push_back({'+', after[j++]});
    }
  }
  while (i < before.size()) edits.push_back({'-', before[i++]});
  while (j < after.size()) edits.push_back({'+', after[j++]});
  return edits;
}

bool IsNearChange(const std::vector<Edit>& edits, size_t index) {
  const size_t end = std::min(edits.size(), index + kContext + 1);
  for (size_t i = index - std::min(index, kContext); i < end; ++i) {
    if (edits[i].mark != ' ') return true;
  }
  return false;
}

}  // namespace

absl::StatusOr<PinComparison> FindChanges(const client::Daemon& daemon, const v1::McpConfig& config,
                                          const client::Daemon::Listener<std::string>& progress) {
  std::map<std::string, v1::McpServerStatus> statuses;
  const auto listen = [&](const v1::InspectEvent& event) {
    if (event.has_progress()) progress(Printable(event.progress()));
    if (event.has_server()) statuses[event.server().name()] = event.server();
  };
  RETURN_IF_ERROR(daemon.InspectServers(config, listen, /*hang_up=*/{}));

  PinComparison comparison;
  for (const v1::McpServer& server : config.servers()) {
    const auto found = statuses.find(server.name());
    const std::string error =
        found == statuses.end() ? "sandyd said nothing of it" : found->second.error();
    if (!error.empty()) {
      comparison.errors.push_back(absl::StrCat(server.name(), ": ", Printable(error)));
      continue;
    }
    for (const v1::McpTool& tool : found->second.tools()) {
      if (tool.state() != v1::McpTool::CHANGED) continue;
      comparison.changes.push_back({server.name(), tool.name(), tool.pinned(), tool.current()});
    }
  }
  return comparison;
}

absl::Status Accept(const client::Daemon& daemon, const v1::McpConfig& config,
                    const ToolChange& change) {
  v1::RepinToolsRequest request;
  *request.mutable_config() = config;
  request.set_server(change.server);
  (*request.mutable_tools())[change.tool] = Sha256Hex(change.current);
  return daemon.RepinTools(request);
}

std::string ShowDifference(const std::string& pinned, const std::string& current) {
  Lines before = Layout(pinned);
  Lines after = Layout(current);
  if (before == after) {  // They differ only in what layout hides, such as how a number is spelt.
    before = {pinned};
    after = {current};
  }
  const std::vector<Edit> edits = Compare(before, after);
  std::string text;
  bool skipping = false;
  for (size_t i = 0; i < edits.size(); ++i) {
    const bool shown = IsNearChange(edits, i);
    if (shown) {
      absl::StrAppend(&text, "  ", std::string(1, edits[i].mark), " ", Visible(edits[i].line),
                      "\n");
    }
    if (!shown && !skipping) text += "    ...\n";
    skipping = !shown;
  }
  return text;
}

}  // namespace sandy::importer

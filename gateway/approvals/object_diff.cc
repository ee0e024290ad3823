#include "gateway/approvals/object_diff.h"

#include <yaml-cpp/emitter.h>

#include <algorithm>
#include <span>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

using Lines = std::span<const absl::string_view>;

constexpr size_t kContextLines = 3;
// Past this, the differing part is shown as removed and added whole.
constexpr size_t kMaxTableCells = 4'000'000;
constexpr size_t kMaxYamlBytes = 4 * kMiB;
constexpr int kMaxBlockLines = 20'000;

struct DiffLine {
  char sign;
  absl::string_view text;
};

void AddLines(char sign, Lines lines, std::vector<DiffLine>& script) {
  for (const absl::string_view line : lines) script.push_back({sign, line});
}

// By the longest common subsequence.
void AddEdits(Lines a, Lines b, std::vector<DiffLine>& script) {
  size_t i = 0;
  size_t j = 0;
  if (const size_t width = b.size() + 1; (a.size() + 1) * width <= kMaxTableCells) {
    std::vector<uint16_t> common((a.size() + 1) * width);
    for (size_t x = a.size(); x-- > 0;) {
      for (size_t y = b.size(); y-- > 0;) {
        const size_t at = (x * width) + y;
        common[at] = a[x] == b[y] ? common[at + width + 1] + 1
                                  : std::max(common[at + width], common[at + 1]);
      }
    }
    while (i < a.size() && j < b.size()) {
      const size_t at = (i * width) + j;
      if (a[i] == b[j]) {
        script.push_back({' ', a[i++]});
        ++j;
      } else if (common[at + width] >= common[at + 1]) {
        script.push_back({'-', a[i++]});
      } else {
        script.push_back({'+', b[j++]});
      }
    }
  }
  AddLines('-', a.subspan(i), script);
  AddLines('+', b.subspan(j), script);
}

std::vector<DiffLine> EditScript(Lines a, Lines b) {
  const size_t head = std::ranges::mismatch(a, b).in1 - a.begin();
  const Lines rest_a = a.subspan(head);
  const Lines rest_b = b.subspan(head);
  const size_t tail =
      std::mismatch(rest_a.rbegin(), rest_a.rend(), rest_b.rbegin(), rest_b.rend()).first -
      rest_a.rbegin();
  std::vector<DiffLine> script;
  AddLines(' ', a.first(head), script);
  AddEdits(a.subspan(head, a.size() - head - tail), b.subspan(head, b.size() - head - tail),
           script);
  AddLines(' ', a.last(tail), script);
  return script;
}

std::vector<absl::string_view> LinesOf(absl::string_view text) {
  if (text.empty()) return {};
  return absl::StrSplit(text, '\n');
}

// A reader must be able to tell the string "true" from true, and to see every character.
YAML::EMITTER_MANIP StyleOf(const std::string& text) {
  if (absl::StrContains(text, '\n')) {
    const std::vector<absl::string_view> lines = LinesOf(text);
    const auto is_plain = [](absl::string_view line) {
      return Printable(line) == line && !absl::EndsWith(line, " ");
    };
    return lines.size() <= kMaxBlockLines && std::ranges::all_of(lines, is_plain)
               ? YAML::Literal
               : YAML::DoubleQuoted;
  }
  const bool is_word = !text.empty() && (absl::ascii_isalpha(text[0]) || text[0] == '/') &&
                       text != "true" && text != "false";
  return is_word ? YAML::Auto : YAML::DoubleQuoted;
}

void EmitYaml(const Json& value, YAML::Emitter& out) {
  if (out.size() > kMaxYamlBytes) return;
  if (value.is_structured() && value.empty()) out << YAML::Flow;
  if (value.is_object()) {
    out << YAML::BeginMap;
    for (const auto& [key, inner] : value.items()) {
      if (out.size() > kMaxYamlBytes) return;
      out << YAML::Key << key << YAML::Value;
      EmitYaml(inner, out);
    }
    out << YAML::EndMap;
  } else if (value.is_array()) {
    out << YAML::BeginSeq;
    for (const Json& item : value) EmitYaml(item, out);
    out << YAML::EndSeq;
  } else if (value.is_string()) {
    const auto& text = value.get_ref<const std::string&>();
    if (const auto style = StyleOf(text); style != YAML::Auto) out << style;
    out << text;
  } else if (value.is_null()) {
    out << YAML::Null;
  } else {
    out << FormatDocument(value);
  }
}

void RemoveBookkeeping(Json& object) {
  if (!MemberAt(object, {"metadata"}).is_object()) return;
  Json& metadata = object["metadata"];
  for (const char* key :
       {"managedFields", "resourceVersion", "generation", "uid", "creationTimestamp", "selfLink"}) {
    metadata.erase(key);
  }
  if (!MemberAt(metadata, {"annotations"}).is_object()) return;
  metadata["annotations"].erase(kLastApplied);
  if (metadata["annotations"].empty()) metadata.erase("annotations");
}

absl::Status DiffTooLarge() { return absl::OutOfRangeError("the diff is too large to show"); }

absl::StatusOr<std::string> ObjectAsYaml(Json object) {
  if (object.is_null()) return "";
  RemoveBookkeeping(object);
  YAML::Emitter out;
  EmitYaml(object, out);
  if (out.size() > kMaxYamlBytes || !out.good()) return DiffTooLarge();
  return std::string(out.c_str(), out.size());
}

}  // namespace

std::string DiffLines(absl::string_view before, absl::string_view after) {
  const std::vector<DiffLine> script = EditScript(LinesOf(before), LinesOf(after));
  std::vector<bool> is_shown(script.size());
  for (size_t i = 0; i < script.size(); ++i) {
    if (script[i].sign == ' ') continue;
    const size_t end = std::min(i + kContextLines + 1, script.size());
    for (size_t near = i - std::min(i, kContextLines); near < end; ++near) is_shown[near] = true;
  }
  std::string diff;
  size_t old_lines = 0;
  size_t new_lines = 0;
  for (size_t i = 0; i < script.size();) {
    const size_t old_start = old_lines;
    const size_t new_start = new_lines;
    const bool is_hunk = is_shown[i];
    std::string hunk;
    for (; i < script.size() && is_shown[i] == is_hunk; ++i) {
      old_lines += script[i].sign == '+' ? 0 : 1;
      new_lines += script[i].sign == '-' ? 0 : 1;
      absl::StrAppend(&hunk, std::string(1, script[i].sign), script[i].text, "\n");
    }
    const auto range = [](size_t start, size_t end) {
      return absl::StrCat(std::min(start + 1, end), ",", end - start);
    };
    if (!is_hunk) continue;
    absl::StrAppend(&diff, "@@ -", range(old_start, old_lines), " +", range(new_start, new_lines),
                    " @@\n", hunk);
  }
  return diff;
}

absl::StatusOr<std::string> DiffObjects(Json before, Json after) {
  ASSIGN_OR_RETURN(const std::string old_text, ObjectAsYaml(std::move(before)));
  ASSIGN_OR_RETURN(const std::string new_text, ObjectAsYaml(std::move(after)));
  std::string diff = DiffLines(old_text, new_text);
  if (!diff.empty()) diff.insert(0, "--- now\n+++ after the change\n");
  if (diff.size() > kMaxApprovalBytes) return DiffTooLarge();
  return diff;
}

}  // namespace sandy::gateway

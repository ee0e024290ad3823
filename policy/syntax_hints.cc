#include "policy/syntax_hints.h"

#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "sandy/v1/policy.pb.h"

namespace sandy::policy {
namespace {

std::string FieldsOf(const std::string& type) {
  const auto* message = v1::Policy::descriptor()->file()->pool()->FindMessageTypeByName(type);
  if (message == nullptr) return "";
  std::vector<std::string> names;
  names.reserve(message->field_count());
  for (int i = 0; i < message->field_count(); ++i) names.push_back(message->field(i)->name());
  return absl::StrCat(" This block can have: ", absl::StrJoin(names, ", "), ".");
}

}  // namespace

std::string HintFor(absl::string_view error) {
  const std::vector<std::string> parts = absl::StrSplit(error, '"');
  const std::string quoted = parts.size() > 1 ? parts[1] : "";
  if (absl::StrContains(error, "has no field named")) return FieldsOf(quoted);
  if (absl::StrContains(error, "is specified multiple times")) {
    return absl::StrCat(" Keep one `", quoted,
                        "`. If it is a block, move the lines of the other into it.");
  }
  if (absl::EndsWith(error, "for field \"access\".")) return " Use READ_ONLY or FULL.";
  if (absl::StartsWith(error, "Expected integer or identifier")) {
    return " Write a value such as READ_ONLY without quotes.";
  }
  if (absl::StrContains(error, "non ascii")) return " Use straight quotes and plain spaces.";
  return "";
}

}  // namespace sandy::policy

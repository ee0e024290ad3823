#include "gateway/approvals/object_fields.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "gateway/aws/documents.h"

namespace sandy::gateway {
namespace {

size_t CountKeys(const Json& value) {
  if (!value.is_structured()) return 0;
  size_t count = value.is_object() ? value.size() : 0;
  for (const Json& inner : value) count += CountKeys(inner);
  return count;
}

std::string StepToMember(const std::string& key) {
  if (std::ranges::all_of(key, absl::ascii_isalnum)) return "." + key;
  return absl::StrCat("[", FormatDocument(key), "]");
}

std::string StepToItem(const Json& list, size_t index) {
  const Json& item = list[index];
  if (item.is_structured()) {
    for (const char* key : {"name", "key"}) {
      const Json& name = MemberAt(item, {key});
      if (name.is_string()) return absl::StrCat("[", key, "=", FormatDocument(name), "]");
    }
    return absl::StrCat("[", index, "]");
  }
  const std::string before = index > 0 ? TextAt(list[index - 1], {}) : "";
  const bool follows_option = absl::StartsWith(before, "-") && !absl::StrContains(before, '=');
  return follows_option ? absl::StrCat("[after ", FormatDocument(before), "]") : "[]";
}

class LeafWalk {
 public:
  explicit LeafWalk(const LeafVisitor& visit) : visit_(visit) {}

  void Walk(const Json& value) {
    if (value.is_object()) {
      for (const auto& [key, inner] : value.items()) Enter(StepToMember(key), key, inner);
    } else if (value.is_array()) {
      for (size_t i = 0; i < value.size(); ++i)
        Enter(StepToItem(value, i), absl::StrCat(i), value[i]);
    } else {
      visit_(field_, at_, value);
    }
  }

 private:
  void Enter(const std::string& step, const std::string& token, const Json& inner) {
    field_ += step;
    at_.push_back(token);
    Walk(inner);
    at_.pop_back();
    field_.resize(field_.size() - step.size());
  }

  const LeafVisitor& visit_;
  std::string field_;
  Json::json_pointer at_;
};

}  // namespace

absl::StatusOr<Json> ParseDocument(absl::string_view text) {
  size_t keys = 0;
  RETURN_IF_ERROR(ReadJson(text, [&keys](const Field& field) { keys += field.is_key ? 1 : 0; }));
  Json document = Json::parse(text.begin(), text.end(), nullptr, /*allow_exceptions=*/false);
  if (CountKeys(document) != keys) return absl::InvalidArgumentError("it has a key twice");
  return document;
}

std::string FormatDocument(const Json& document) {
  return document.dump(-1, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

const Json& MemberAt(const Json& document, std::initializer_list<const char*> keys) {
  static const Json missing;
  const Json* value = &document;
  for (const char* key : keys) {
    const auto member = value->find(key);
    if (member == value->end()) return missing;
    value = &*member;
  }
  return *value;
}

std::string TextAt(const Json& document, std::initializer_list<const char*> keys) {
  const Json& value = MemberAt(document, keys);
  return value.is_string() ? value.get<std::string>() : "";
}

void VisitLeaves(const Json& document, const LeafVisitor& visit) { LeafWalk(visit).Walk(document); }

}  // namespace sandy::gateway

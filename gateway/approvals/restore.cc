#include "gateway/approvals/restore.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include <absl/strings/str_cat.h>

#include "gateway/aws/documents.h"
#include "lib/base/crypto.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

constexpr size_t kMaxMaskedStrings = 1024;
constexpr size_t kMaxRestoredBytes = 3 * kMiB;  // The most that an API server takes.
constexpr size_t kMaxQuotedFieldBytes = 400;

// A string of the body that holds a mask. It is told from all others by a random label.
struct MaskedString {
  size_t begin;  // With its quotation marks.
  size_t end;
  std::string text;
  std::string label = RandomHex(16);
  std::optional<std::string> real;
};

// `json` is well-formed.
std::vector<MaskedString> FindMaskedStrings(absl::string_view json) {
  std::vector<MaskedString> found;
  size_t end = 0;
  for (size_t begin = 0; (begin = json.find('"', end)) != json.npos;) {
    end = begin + 1;
    while (json[end] != '"') end += json[end] == '\\' ? 2 : 1;
    ++end;
    std::string text = Json::parse(json.begin() + begin, json.begin() + end).get<std::string>();
    if (HasMask(text)) found.push_back({begin, end, std::move(text)});
    if (found.size() > kMaxMaskedStrings) break;
  }
  return found;
}

// Writes the real value of each string that has one, and otherwise its label.
std::string Splice(absl::string_view json, const std::vector<MaskedString>& strings) {
  std::string text;
  size_t at = 0;
  for (const MaskedString& one : strings) {
    absl::StrAppend(&text, json.substr(at, one.begin - at),
                    FormatDocument(one.real.value_or(one.label)));
    at = one.end;
  }
  absl::StrAppend(&text, json.substr(at));
  return text;
}

// May throw. Like the API server, this lets `replace` add a member that is missing.
bool ApplyOperation(Json operation, Json& object) {
  const std::string kind = TextAt(operation, {"op"});
  const std::string path = operation.at("path").get<std::string>();
  if (kind == "test") return true;
  if ((kind != "add" && kind != "replace" && kind != "remove") ||
      std::cmp_greater(std::ranges::count(path, '/'), kMaxDocumentDepth)) {
    return false;
  }
  const Json::json_pointer at(path);
  Json& parent = object.at(at.parent_pointer());
  if (!at.empty() && !parent.is_structured()) return false;
  if (kind == "replace" && parent.is_object()) operation["op"] = "add";
  object.patch_inplace(Json::array({std::move(operation)}));
  return true;
}

// Only the result of a JSON patch shows which field each of its values ends up in.
absl::StatusOr<Json> ApplyJsonPatch(const Json& patch, Json object) {
  try {
    const auto apply = [&object](const Json& one) { return ApplyOperation(one, object); };
    if (patch.is_array() && std::all_of(patch.begin(), patch.end(), apply)) return object;
  } catch (const Json::exception&) {
    return absl::InvalidArgumentError("its JSON patch does not apply to the object");
  }
  return absl::InvalidArgumentError(
      "a JSON patch with masks must be a list of add, replace, remove and test operations");
}

class Restorer {
 public:
  // `patched` is the object that the text is a JSON patch of, or null.
  Restorer(ObjectSecrets& secrets, const Json* patched, bool in_last_applied)
      : secrets_(secrets), patched_(patched), in_last_applied_(in_last_applied) {}

  absl::StatusOr<std::string> Restore(absl::string_view json) {
    RETURN_IF_ERROR(ParseDocument(json).status());
    std::vector<MaskedString> strings = FindMaskedStrings(json);
    if (strings.size() > kMaxMaskedStrings)
      return absl::InvalidArgumentError(absl::StrCat("it has over ", kMaxMaskedStrings, " masks"));
    ASSIGN_OR_RETURN(Json labelled, ParseDocument(Splice(json, strings)));
    if (patched_ != nullptr) {
      ASSIGN_OR_RETURN(labelled, ApplyJsonPatch(labelled, *patched_));
    }
    std::map<std::string, MaskedString*> by_label;
    for (MaskedString& one : strings) by_label[one.label] = &one;
    absl::Status status;
    VisitLeaves(labelled, [&](const std::string& field, const auto&, const Json& value) {
      const auto found = by_label.find(TextAt(value, {}));
      if (status.ok() && found != by_label.end()) status = RestoreAt(field, *found->second);
    });
    RETURN_IF_ERROR(status);
    if (!std::ranges::all_of(strings, [](const auto& one) { return one.real.has_value(); }))
      return absl::InvalidArgumentError("one of its masks is not the value of a field");
    return Splice(json, strings);
  }

 private:
  absl::Status RestoreAt(const std::string& field, MaskedString& masked) {
    masked.real = secrets_.Restore(field, masked.text, in_last_applied_);
    if (!masked.real && field == kLastAppliedField && !in_last_applied_) {
      ASSIGN_OR_RETURN(masked.real, RestoreLastApplied(masked.text));
    }
    if (!masked.real) {
      return absl::NotFoundError(
          absl::StrCat("the mask at ", Utf8Prefix(field, kMaxQuotedFieldBytes),
                       in_last_applied_ ? " of the last-applied configuration" : "",
                       " is not one that this field has now, or would no longer be masked there"));
    }
    restored_bytes_ += masked.real->size();
    if (restored_bytes_ <= kMaxRestoredBytes) return absl::OkStatus();
    return absl::InvalidArgumentError("with its real values it would be too large");
  }

  absl::StatusOr<std::string> RestoreLastApplied(const std::string& text) {
    ASSIGN_OR_RETURN(std::string real, Restorer(secrets_, nullptr, true).Restore(text));
    ASSIGN_OR_RETURN(const Json written, ParseDocument(text));
    ASSIGN_OR_RETURN(const Json restored, ParseDocument(real));
    if (secrets_.StaysMasked(restored, written)) return real;
    return absl::InvalidArgumentError(
        "a secret in its last-applied configuration would no longer be masked");
  }

  ObjectSecrets& secrets_;
  const Json* patched_;
  const bool in_last_applied_;
  size_t restored_bytes_ = 0;
};

}  // namespace

absl::StatusOr<std::string> RestoreMasks(ObjectSecrets& secrets, const Json& live,
                                         absl::string_view media_type, absl::string_view body) {
  const Json* const patched = media_type == "application/json-patch+json" ? &live : nullptr;
  return Restorer(secrets, patched, /*in_last_applied=*/false).Restore(body);
}

}  // namespace sandy::gateway

#include "policy/policy.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <google/protobuf/text_format.h>

namespace sandy::policy {
namespace {

using Entries = google::protobuf::RepeatedPtrField<std::string>;

// Digits always mean an id, so an account named "0" is not root.
bool Lists(const Entries& entries, uint32_t id, const std::optional<std::string>& name) {
  return std::any_of(entries.begin(), entries.end(), [&](const std::string& entry) {
    const std::optional<uint32_t> listed_id = ParseId(entry);
    return listed_id ? *listed_id == id : name == entry;
  });
}

bool ListsGroupOf(const Entries& entries, const Caller& caller) {
  return std::ranges::any_of(
      caller.groups(), [&](const Group& group) { return Lists(entries, group.gid, group.name); });
}

}  // namespace

const v1::Grant* Policy::GrantFor(const Caller& caller) const {
  for (const v1::Grant& grant : proto_.grant()) {
    if (Lists(grant.users(), caller.uid(), caller.name()) || ListsGroupOf(grant.groups(), caller)) {
      return &grant;
    }
  }
  return nullptr;
}

bool Policy::IsOperator(const Caller& caller) const {
  return caller.uid() == 0 || ListsGroupOf(proto_.operators(), caller);
}

bool Policy::MayReadMetrics(const Caller& caller) const {
  return IsOperator(caller) || ListsGroupOf(proto_.metrics().readers(), caller);
}

std::optional<uint32_t> ParseId(absl::string_view text) {
  uint32_t id = 0;
  if (!std::ranges::all_of(text, absl::ascii_isdigit) || !absl::SimpleAtoi(text, &id)) {
    return std::nullopt;
  }
  return id;
}

std::string BackendName(v1::Backend backend) {
  return absl::AsciiStrToLower(v1::Backend_Name(backend));
}

std::optional<v1::Backend> BackendFromName(absl::string_view name) {
  v1::Backend backend = v1::BACKEND_UNSPECIFIED;
  if (!v1::Backend_Parse(absl::AsciiStrToUpper(name), &backend) ||
      backend == v1::BACKEND_UNSPECIFIED) {
    return std::nullopt;
  }
  return backend;
}

std::string ToText(const v1::Policy& policy) {
  std::string text;
  google::protobuf::TextFormat::PrintToString(policy, &text);
  return text;
}

}  // namespace sandy::policy

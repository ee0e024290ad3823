#include "policy/accounts.h"

#include <absl/strings/ascii.h>

#include "lib/base/text.h"

namespace sandy::policy {
namespace {

constexpr std::chrono::hours kRememberedTime(1);

std::string BareName(std::string name) {
  if (const size_t slash = name.rfind('\\'); slash != std::string::npos) name.erase(0, slash + 1);
  return absl::AsciiStrToLower(name.substr(0, name.find('@')));
}

}  // namespace

std::string AccountName::Describe() const {
  return (kind == Kind::kUser ? "user " : "group ") + Quote(name);
}

ResolvedId::State StateOfId(bool last_lookup_found_it, std::chrono::nanoseconds age) {
  // Age alone decides this, as a lookup that hangs never reports a failure.
  if (age > kRememberedTime) return ResolvedId::State::kExpired;
  return last_lookup_found_it ? ResolvedId::State::kCurrent : ResolvedId::State::kRemembered;
}

bool MayBeSameAccount(const std::string& a, const std::string& b) {
  return BareName(a) == BareName(b);
}

}  // namespace sandy::policy

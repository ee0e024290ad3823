#include "policy/mcp_headers.h"

#include <algorithm>
#include <array>
#include <string>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/limits.h"
#include "policy/text_checks.h"

namespace sandy::policy {
namespace {

constexpr size_t kMaxHeaderNameBytes = 100;
constexpr size_t kMaxHeaderValueBytes = 8 * kKiB;

struct ReservedHeaders {
  absl::string_view names;  // A final "*" matches any ending.
  absl::string_view reason;
};

// The gateway adds a user's headers after it has checked the request, so none may change what it
// checked, or make a reply impossible to scan.
constexpr auto kReservedHeaders = std::to_array<ReservedHeaders>({
    {"connection content-* expect http2-settings keep-alive te trailer transfer-encoding upgrade",
     "it decides how a request is framed"},
    {"forwarded host proxy-* via x-envoy-* x-forwarded-* x-host x-http-host-override x-original-* "
     "x-real-ip x-rewrite-url",
     "it can change where a request goes"},
    {"x-http-method* x-method-override", "it can change a request's method"},
    {"accept-charset accept-encoding if-range range request-range",
     "it could hide a secret in a reply"},
    {"accept last-event-id mcp-*", "it is part of the MCP protocol"},
});

bool IsAmongHeaders(absl::string_view name, absl::string_view names) {
  for (absl::string_view pattern : absl::StrSplit(names, ' ')) {
    const bool is_prefix = absl::ConsumeSuffix(&pattern, "*");
    if (is_prefix ? absl::StartsWith(name, pattern) : name == pattern) return true;
  }
  return false;
}

}  // namespace

absl::Status CheckMcpHeaderName(absl::string_view name) {
  if (!IsMadeOf(name, "-_") || name.size() > kMaxHeaderNameBytes) {
    return absl::InvalidArgumentError(absl::StrCat(
        "must be a header's name, of at most ", kMaxHeaderNameBytes, " letters, digits, - and _"));
  }
  // Some servers read "_" as "-".
  std::string plain = absl::AsciiStrToLower(name);
  std::ranges::replace(plain, '_', '-');
  for (const auto& [names, reason] : kReservedHeaders) {
    if (!IsAmongHeaders(plain, names)) continue;
    return absl::InvalidArgumentError(absl::StrCat("cannot be set, because ", reason));
  }
  return absl::OkStatus();
}

absl::Status CheckMcpHeaderValue(absl::string_view value) {
  if (value.size() <= kMaxHeaderValueBytes && std::ranges::all_of(value, absl::ascii_isprint)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("must be one line of printable ASCII, of at most 8 KiB");
}

}  // namespace sandy::policy

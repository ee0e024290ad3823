#include "gateway/aws/assume_role.h"

#include <algorithm>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "gateway/limits.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::gateway {
namespace {

constexpr size_t kRoleAccountDigits = 12;
constexpr size_t kMaxValueBytes = 16 * kKiB;

// The characters of ARNs, keys and times, none of which XML or a header needs to escape.
bool IsPlain(absl::string_view text) {
  return std::ranges::all_of(
      text, [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("_+=,.@/:-", c); });
}

// The account of "arn:PARTITION:iam::ACCOUNT:role/NAME", or an empty one for any other text.
std::string AccountOf(absl::string_view arn) {
  const std::vector<std::string> parts = absl::StrSplit(arn, ':');
  const bool valid = arn.size() <= kMaxIntentStringBytes && IsPlain(arn) && parts.size() == 6 &&
                     parts[0] == "arn" && parts[2] == "iam" && parts[3].empty() &&
                     parts[4].size() == kRoleAccountDigits &&
                     std::ranges::all_of(parts[4], absl::ascii_isdigit) &&
                     absl::StartsWith(parts[5], "role/") && !absl::StrContains(arn, "/../");
  return valid ? parts[4] : "";
}

// The text of the only element called `name`. Empty if there is not exactly one, or it is not
// plain.
std::string TextOf(absl::string_view xml, absl::string_view name) {
  const std::vector<absl::string_view> parts = absl::StrSplit(xml, absl::StrCat("<", name, ">"));
  if (parts.size() != 2) return "";
  const size_t end = parts[1].find(absl::StrCat("</", name, ">"));
  if (end > kMaxValueBytes) return "";
  const absl::string_view text = absl::StripAsciiWhitespace(parts[1].substr(0, end));
  return IsPlain(text) ? std::string(text) : "";
}

std::string Element(absl::string_view name, absl::string_view content) {
  return content.empty() ? "" : absl::StrCat("<", name, ">", content, "</", name, ">");
}

Keys KeysIn(absl::string_view xml) {
  return {.access_key_id = TextOf(xml, "AccessKeyId"),
          .secret_access_key = TextOf(xml, "SecretAccessKey"),
          .session_token = TextOf(xml, "SessionToken")};
}

}  // namespace

absl::StatusOr<std::string> RequestedRole(const Request& request) {
  std::optional<Query> parameters = ParseQuery(absl::StrReplaceAll(request.body, {{"+", "%20"}}));
  if (!parameters) return absl::InvalidArgumentError("the form has a malformed escape");
  parameters->insert(parameters->end(), request.query.begin(), request.query.end());
  std::erase_if(*parameters, [](const Parameter& parameter) {
    return !absl::StartsWithIgnoreCase(parameter.key, "RoleArn");
  });
  if (parameters->size() != 1 || parameters->front().key != "RoleArn") {
    return absl::InvalidArgumentError("AssumeRole must have exactly one RoleArn");
  }
  const std::string& arn = parameters->front().value;
  if (AccountOf(arn).empty()) {
    return absl::InvalidArgumentError("the RoleArn " + Quote(arn) +
                                      " is not of the form arn:aws:iam::ACCOUNT:role/NAME");
  }
  return arn;
}

absl::StatusOr<AssumedRole> TakeAssumedKeys(absl::string_view body, const Identity& caller,
                                            const std::string& role_arn) {
  const Keys keys = KeysIn(body);
  absl::Time expiry;
  if (keys.access_key_id.empty() || keys.secret_access_key.empty() || keys.session_token.empty() ||
      !absl::ParseTime(absl::RFC3339_full, TextOf(body, "Expiration"), &expiry, nullptr)) {
    return absl::UnavailableError(
        "its reply to AssumeRole was not understood, and is withheld as it may hold keys");
  }
  const Identity identity = {.profile = caller.profile,
                             .account_id = AccountOf(role_arn),
                             .assumed_role_arn = role_arn,
                             .placeholder = NewPlaceholder(),
                             .real = std::make_shared<const RealKeys>(keys, expiry)};
  const auto copy = [&](absl::string_view name) {
    const std::string text = TextOf(body, name);
    const bool safe = !identity.real->scanner.Reveals(text) && !caller.real->scanner.Reveals(text);
    return Element(name, safe ? text : "");
  };
  const std::string result =
      Element("Credentials",
              Element("AccessKeyId", identity.placeholder.access_key_id) +
                  Element("SecretAccessKey", identity.placeholder.secret_access_key) +
                  Element("SessionToken", identity.placeholder.session_token) +
                  Element("Expiration", FormatTimestamp(expiry))) +
      Element("AssumedRoleUser", copy("AssumedRoleId") + copy("Arn")) + copy("PackedPolicySize") +
      copy("SourceIdentity");
  return AssumedRole{
      .identity = identity,
      .response = {.status = 200,
                   .headers = {{"content-type", "text/xml"}},
                   .body = Element("AssumeRoleResponse",
                                   Element("AssumeRoleResult", result) +
                                       Element("ResponseMetadata", copy("RequestId")))}};
}

AssumedRole ReplayAssumedRole(Response recorded, const AwsCall& call, absl::Time now) {
  // SDKs go by the real time even in a replay, and renew keys from 15 minutes before they expire.
  const std::string text = TextOf(recorded.body, "Expiration");
  absl::Time expiry;
  if (absl::ParseTime(absl::RFC3339_full, text, &expiry, nullptr) &&
      expiry < now + absl::Minutes(20)) {
    absl::StrReplaceAll({{text, FormatTimestamp(now + absl::Hours(12))}}, &recorded.body);
  }
  Identity identity = {.profile = call.profile(),
                       .assumed_role_arn = call.requested_role_arn(),
                       .placeholder = KeysIn(recorded.body),
                       .real = std::make_shared<const RealKeys>(Keys(), absl::InfiniteFuture())};
  return {std::move(identity), std::move(recorded)};
}

}  // namespace sandy::gateway

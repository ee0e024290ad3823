#include "gateway/approvals/idempotency_tokens.h"

#include <algorithm>
#include <optional>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "gateway/approvals/form.h"
#include "gateway/aws/documents.h"

namespace sandy::gateway {
namespace {

// Each line is "SIGNING_NAME header|query|body NAME OPERATION...".
constexpr absl::string_view kTokenPlaces =
#include "gateway/approvals/idempotency_tokens.inc"
    ;

void HideInQuery(absl::string_view name, Query& query) {
  const auto is_named = [name](const Parameter& one) { return one.key == name; };
  if (std::ranges::count_if(query, is_named) != 1) return;
  std::string& value = std::ranges::find_if(query, is_named)->value;
  if (IsGeneratedToken(value)) value = std::string(kTokenStandIn);
}

// Naming has refused a form whose keys have escapes.
void HideInForm(absl::string_view name, std::string& body) {
  std::vector<std::string> members = absl::StrSplit(body, '&');
  const auto is_named = [name](absl::string_view one) {
    return one.substr(0, one.find('=')) == name;
  };
  if (std::ranges::count_if(members, is_named) != 1) return;
  std::string& member = *std::ranges::find_if(members, is_named);
  if (!IsGeneratedToken(absl::ClippedSubstr(member, name.size() + 1))) return;
  member = absl::StrCat(name, "=", kTokenStandIn);
  body = absl::StrJoin(members, "&");
}

// The value of a top-level member, unless any other member has a name that resembles its own.
std::optional<std::string> OnlyValueOf(absl::string_view name, Protocol protocol,
                                       absl::string_view body) {
  const bool is_xml = protocol == Protocol::kRestXml || protocol == Protocol::kS3;
  const std::string folded = FieldName(name);
  std::vector<std::string> keys;
  std::vector<std::string> values;
  const auto read = is_xml ? ReadXml : protocol == Protocol::kCbor ? ReadCbor : ReadJson;
  const absl::Status status = read(body, [&](const Field& field) {
    if (field.is_key) {
      if (field.path.empty() && FieldName(field.value) == folded) keys.emplace_back(field.value);
    } else if (field.path.size() == (is_xml ? 2 : 1) && field.name() == folded) {
      values.emplace_back(field.value);
    }
  });
  if (!status.ok() || values.size() != 1) return std::nullopt;
  const bool is_exact = is_xml
                            ? absl::StrContains(body, absl::StrCat("<", name, ">", values[0], "<"))
                            : keys.size() == 1 && keys[0] == name;
  return is_exact ? std::optional(values[0]) : std::nullopt;
}

// The readers do not say where a value is. So this replaces the only copy of its bytes, and reads
// the result to confirm that the copy was the member's.
void HideInDocument(absl::string_view name, Protocol protocol, std::string& body) {
  const std::optional<std::string> token = OnlyValueOf(name, protocol, body);
  if (!token || !IsGeneratedToken(*token)) return;
  std::string hidden = body;
  if (absl::StrReplaceAll({{*token, kTokenStandIn}}, &hidden) == 1 &&
      OnlyValueOf(name, protocol, hidden) == kTokenStandIn) {
    body = std::move(hidden);
  }
}

void HideToken(absl::string_view place, absl::string_view name, Protocol protocol, Request& shown) {
  const bool takes_form = protocol == Protocol::kQuery || protocol == Protocol::kEc2;
  if (place == "header") {
    if (IsGeneratedToken(shown.headers.Get(name))) shown.headers.Set(name, kTokenStandIn);
  } else if (place == "query" || (takes_form && shown.body.empty())) {
    HideInQuery(name, shown.query);
  } else if (!takes_form) {
    HideInDocument(name, protocol, shown.body);
  } else if (shown.query.empty()) {
    HideInForm(name, shown.body);
  }
}

}  // namespace

void HideIdempotencyTokens(const AwsOperation& operation, Request& shown) {
  const std::string start = absl::StrCat(operation.signing_name, " ");
  for (const absl::string_view line : absl::StrSplit(kTokenPlaces, '\n')) {
    if (!absl::StartsWith(line, start)) continue;
    const std::vector<absl::string_view> words = absl::StrSplit(line, ' ');
    if (std::find(words.begin() + 3, words.end(), operation.name) != words.end())
      HideToken(words[1], words[2], operation.protocol, shown);
  }
}

}  // namespace sandy::gateway

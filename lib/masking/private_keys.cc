#include "lib/masking/private_keys.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "lib/masking/pattern.h"
#include "lib/masking/values.h"

namespace sandy::masking {
namespace {

constexpr size_t kMinLineBytes = 24;
// Room for the headers of an encrypted key, or for the start of a log's line.
constexpr size_t kMaxGapBytes = 200;
// Room for the other fields of a log's event, and for a few other events.
constexpr int kMaxValuesBetweenLines = 40;

bool IsKeyCharacter(char c) {
  return absl::ascii_isalnum(c) || c == '+' || c == '/' || c == '=' || c == '\\';
}

// Without the escaped line breaks at its ends.
absl::string_view Trimmed(absl::string_view body) {
  while (!body.empty() && body[0] == '\\') {
    body.remove_prefix(std::min(body.find_first_not_of('\\'), body.size() - 1) + 1);
  }
  while (absl::ConsumeSuffix(&body, "\\n") || absl::ConsumeSuffix(&body, "\\r") ||
         absl::ConsumeSuffix(&body, "\\")) {
  }
  return body;
}

// The last run of a key's characters in `text`, if only punctuation follows it.
absl::string_view LastRun(absl::string_view text) {
  while (!text.empty() && !IsKeyCharacter(text.back())) text.remove_suffix(1);
  size_t begin = text.size();
  while (begin > 0 && IsKeyCharacter(text[begin - 1])) --begin;
  return text.substr(begin);
}

}  // namespace

void FindPrivateKey(size_t offset, Findings& findings) {
  static const Pattern opening(R"(-----BEGIN [A-Z0-9 ]*$)");
  const absl::string_view text = findings.text();
  const size_t lead = std::min<size_t>(offset, 32);
  absl::string_view rest = text.substr(offset + kPrivateKeyMarker.size(), kMaxSecretBytes);
  absl::ConsumePrefix(&rest, " BLOCK");
  if (!absl::ConsumePrefix(&rest, "-----") || !opening.Within(text.substr(offset - lead, lead))) {
    return;
  }
  const size_t closing = rest.find("-----END ");
  rest = rest.substr(0, closing);

  size_t begin = rest.npos;
  size_t end = 0;
  for (size_t at = 0; at < rest.size() && at <= end + kMaxGapBytes; ++at) {
    const size_t start = at;
    while (at < rest.size() && IsKeyCharacter(rest[at])) ++at;
    if (at - start < kMinLineBytes) continue;
    begin = std::min(begin, start);
    end = at;
  }
  const bool reaches_end = rest.size() <= end + kMaxGapBytes;
  if (reaches_end && closing != rest.npos) {
    const absl::string_view last = LastRun(rest);  // The last line may be short.
    begin = std::min<size_t>(begin, last.data() - rest.data());
    end = last.end() - rest.data();
  } else if (reaches_end && rest.end() == text.end()) {
    findings.MarkUnfinished(offset - lead);
  }
  if (begin < end) findings.Add(Trimmed(rest.substr(begin, end - begin)));
}

void SplitKeyFinder::Find(Findings& findings) {
  const absl::string_view text = absl::StripTrailingAsciiWhitespace(findings.text());
  if (absl::EndsWith(text, "PRIVATE KEY-----")) {
    const bool is_whole =
        absl::StrContains(text, "-----BEGIN") && absl::StrContains(text, "-----END");
    values_left_ = is_whole ? 0 : kMaxValuesBetweenLines;
  } else if (values_left_ > 0) {
    --values_left_;
    const absl::string_view line = LastRun(text);
    const bool is_line =
        line.end() == text.end() && (line.size() >= 64 || line.size() == text.size()) &&
        std::ranges::any_of(line, absl::ascii_isupper) && LooksLikeKeyMaterial(line);
    if (!is_line) return;
    findings.Add(line);
    values_left_ = kMaxValuesBetweenLines;
  }
}

}  // namespace sandy::masking

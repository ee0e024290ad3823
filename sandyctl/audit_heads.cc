#include "sandyctl/audit_heads.h"

#include <unistd.h>

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "client/evidence/keys.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::ctl {
namespace {

constexpr size_t kHeadSignatureDigits = 128;
constexpr size_t kMaxHeadsBytes = kMaxAuditHeads * (90 + kHeadSignatureDigits);

struct KeptHead {
  std::string head;
  std::string signature;  // Empty if it has none.
};

absl::Status BlameFlag(const char* flag, const absl::Status& status) {
  return WithCode(absl::StatusCode::kInvalidArgument, Annotate(status, flag));
}

// sandyd checks the form of SEQ:HASH.
absl::StatusOr<KeptHead> ParseHead(absl::string_view word) {
  const std::string text = absl::AsciiStrToLower(ToValidUtf8(word));
  const std::vector<std::string> parts = absl::StrSplit(text, absl::MaxSplits(':', 2));
  if (parts.size() < 3) return KeptHead{text, ""};
  if (parts[2].size() != kHeadSignatureDigits ||
      !std::ranges::all_of(parts[2], absl::ascii_isxdigit)) {
    return absl::InvalidArgumentError(
        absl::StrCat(Quote(word), " is not a signed head, which is SEQ:HASH:SIGNATURE with ",
                     kHeadSignatureDigits, " hex digits at the end"));
  }
  return KeptHead{absl::StrCat(parts[0], ":", parts[1]), absl::HexStringToBytes(parts[2])};
}

absl::StatusOr<std::vector<KeptHead>> ReadHeads(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, path == "-" ? ReadAll(STDIN_FILENO, kMaxHeadsBytes)
                                                       : ReadFile(path, kMaxHeadsBytes));
  const absl::string_view all = absl::StripPrefix(text, "\xEF\xBB\xBF");
  std::vector<KeptHead> heads;
  for (const auto word : absl::StrSplit(all, absl::ByAnyChar(" \t\r\n"), absl::SkipEmpty())) {
    if (heads.size() == kMaxAuditHeads) {
      return absl::OutOfRangeError(
          absl::StrCat("at most ", kMaxAuditHeads, " heads can be checked at once"));
    }
    ASSIGN_OR_RETURN(heads.emplace_back(), ParseHead(word));
  }
  if (!heads.empty()) return heads;
  return absl::InvalidArgumentError("there is no head in it, so nothing would be checked");
}

absl::StatusOr<evidence::PublicKeys> KeysForHeads(const client::Daemon& daemon,
                                                  const std::string& key_path) {
  if (key_path.empty()) {
    ASSIGN_OR_RETURN(const v1::HostKeys keys, daemon.GetKeys());
    return evidence::PublicKeys::Parse(absl::StrJoin(keys.public_keys(), ""));
  }
  const absl::StatusOr<std::string> text = ReadFile(key_path, 1 * kMiB);
  RETURN_IF_ERROR(BlameFlag("--key", text.status()));
  absl::StatusOr<evidence::PublicKeys> keys = evidence::PublicKeys::Parse(*text);
  RETURN_IF_ERROR(BlameFlag("--key", keys.status()));
  return keys;
}

}  // namespace

absl::StatusOr<CheckedHeads> CheckHeads(const client::Daemon& daemon, const std::string& path,
                                        const std::string& key_path) {
  CheckedHeads checked;
  if (path.empty() && key_path.empty()) return checked;
  if (path.empty())
    return absl::InvalidArgumentError("--key checks the signatures of heads, so give --heads too");
  const absl::StatusOr<std::vector<KeptHead>> heads = ReadHeads(path);
  RETURN_IF_ERROR(BlameFlag("--heads", heads.status()));
  ASSIGN_OR_RETURN(const evidence::PublicKeys keys, KeysForHeads(daemon, key_path));

  const auto fail = [&checked](const std::string& head, absl::string_view why) {
    if (checked.problem.empty()) checked.problem = absl::StrCat("the head ", Quote(head), " ", why);
  };
  for (const auto& [head, signature] : *heads) {
    if (signature.empty()) {
      ++checked.unsigned_count;
      if (!key_path.empty())
        fail(head, "is not signed; with --key, give the journal's SANDY_AUDIT_SIGNED_HEAD");
    } else if (keys.HasSignedHead(head, signature)) {
      ++checked.signed_count;
    } else {
      ++checked.bad_count;
      fail(head, absl::StrCat("was altered, or signed by a key that is not ",
                              key_path.empty() ? "this host's" : "in " + Quote(key_path)));
      continue;  // It says nothing about the log.
    }
    checked.request.add_heads(head);
  }
  return checked;
}

}  // namespace sandy::ctl

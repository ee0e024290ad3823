#include "sandyd/runs/evidence.h"

#include <algorithm>

#include <absl/numeric/int128.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "lib/base/crypto.h"
#include "lib/base/limits.h"
#include "lib/base/names.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandyd/replays/replayer.h"

namespace sandy {
namespace {

constexpr size_t kMaxSummaryBytes = 2000;
constexpr int kMaxHypotheses = 32;
constexpr size_t kMaxHypothesisBytes = 100;
constexpr size_t kMaxMaskedBytes = 32 * kKiB;  // A mask can be longer than its secret.

}  // namespace

std::string MakeUlid(absl::Time time, absl::string_view random) {
  absl::uint128 bits = absl::ToUnixMillis(time);
  for (const char byte : random) bits = bits << 8 | static_cast<uint8_t>(byte);
  std::string id(26, '0');
  for (auto digit = id.rbegin(); digit != id.rend(); ++digit, bits >>= 5) {
    *digit = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"[absl::Uint128Low64(bits) % 32];
  }
  return id;
}

absl::StatusOr<guest::Receipt> EvidenceRecorder::Append(const guest::Evidence& entry,
                                                        const KeepWaiting& keep_waiting) {
  RETURN_IF_ERROR(Check(entry));
  guest::Digest digest;
  if (!entry.data_file().empty()) {
    ASSIGN_OR_RETURN(digest, sandbox_.DigestOutput(entry.data_file(), keep_waiting));
  }
  if (!digest.problem().empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot use the dataFile ", Quote(entry.data_file()), ": ", Printable(digest.problem())));
  }
  ASSIGN_OR_RETURN(guest::Receipt receipt, MaskWords(entry, keep_waiting));
  const absl::Time now = absl::Now();
  receipt.set_id(NextId(now));
  receipt.set_timestamp(FormatTimestamp(now));
  receipt.set_data_sha256(absl::BytesToHexString(digest.sha256()));
  if (replayer_ != nullptr) {
    replayer_->AddEvidence(receipt, entry.data_file());
    return receipt;
  }
  audit::Fields fields = {{"id", receipt.id()},
                          {"hypotheses", std::vector<std::string>(receipt.hypotheses().begin(),
                                                                  receipt.hypotheses().end())},
                          {"summary", receipt.summary()},
                          {"dataFile", entry.data_file()},
                          {"dataSha256", receipt.data_sha256()}};
  if (!digest.sha256().empty()) {
    fields.emplace_back("dataBytes", static_cast<int64_t>(digest.size()));
    fields.emplace_back("dataModifiedAt",
                        FormatTimestamp(absl::FromUnixMillis(digest.modified_at_ms())));
  }
  RETURN_IF_ERROR(audit_.Append("evidence", subject_, fields).status());
  return receipt;
}

absl::StatusOr<guest::Receipt> EvidenceRecorder::MaskWords(const guest::Evidence& entry,
                                                           const KeepWaiting& keep_waiting) {
  std::vector<std::string> words = {entry.summary()};
  words.insert(words.end(), entry.hypotheses().begin(), entry.hypotheses().end());
  constexpr absl::string_view kNul("\0", 1);
  std::string texts;
  for (const std::string& text : words) {
    absl::StrAppend(&texts, absl::StrReplaceAll(text, {{kNul, "\\u0000"}}), kNul);
  }
  gateway::MaskTexts request;
  request.set_rules(gateway::MaskTexts::SHAPES_ONLY);
  const absl::StatusOr<MaskedTexts> masked = gateway_.Mask(request, std::move(texts), keep_waiting);
  if (absl::IsCancelled(masked.status())) return masked.status();
  if (!masked.ok()) {
    return absl::InvalidArgumentError("nothing was recorded: " + Message(masked.status()));
  }
  if (masked->count > 0) {
    masked_ += masked->count;
    absl::string_view rest = absl::string_view(masked->texts).substr(0, kMaxMaskedBytes);
    for (std::string& text : words) {
      text = std::string(rest.substr(0, rest.find('\0')));
      rest = absl::ClippedSubstr(rest, text.size() + 1);
    }
  }
  guest::Receipt receipt;
  receipt.set_summary(ToValidUtf8(words[0]));
  for (size_t i = 1; i < words.size(); ++i) receipt.add_hypotheses(ToValidUtf8(words[i]));
  return receipt;
}

absl::Status EvidenceRecorder::Check(const guest::Evidence& entry) const {
  const auto invalid = [](const auto&... parts) {
    return absl::InvalidArgumentError(absl::StrCat(parts...));
  };
  if (subject_.session.empty()) return invalid("evidence is kept in a session; pass session");
  if (entries_ == kMaxEntries) return invalid("a run can append at most ", kMaxEntries, " entries");
  if (entry.summary().size() > kMaxSummaryBytes) {
    return invalid("a summary has at most ", kMaxSummaryBytes,
                   " bytes; put the rest in a dataFile");
  }
  if (entry.hypotheses_size() > kMaxHypotheses ||
      std::any_of(entry.hypotheses().begin(), entry.hypotheses().end(),
                  [](const std::string& id) { return id.size() > kMaxHypothesisBytes; })) {
    return invalid("an entry has at most ", kMaxHypotheses, " hypotheses, each an id of at most ",
                   kMaxHypothesisBytes, " bytes");
  }
  if (!entry.data_file().empty() && !ScriptPath::Parse(entry.data_file()).ok()) {
    return invalid("the dataFile ", Quote(entry.data_file()), " is not a plain path of at most ",
                   kMaxScriptPathBytes, " bytes inside the output folder");
  }
  return absl::OkStatus();
}

// The entry count precedes the random bytes, so that a run's ids sort in order even within one
// millisecond.
std::string EvidenceRecorder::NextId(absl::Time now) {
  const std::string count = {static_cast<char>(entries_ >> 8), static_cast<char>(entries_)};
  ++entries_;
  return MakeUlid(now, count + RandomBytes(8));
}

}  // namespace sandy

#include "gateway/recording/recorder.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "gateway/recording/about.h"
#include "gateway/recording/error_code.h"
#include "lib/evidence/not_kept.h"
#include "lib/masking/mask.h"

namespace sandy::gateway {
namespace {

constexpr size_t kErrorStartBytes = 16 * kKiB;

// The script may have a cookie that a host sets for it, but the readers of a report may not.
std::string WithoutCookieValue(absl::string_view cookie) {
  const absl::string_view pair = cookie.substr(0, cookie.find(';'));
  return absl::StrCat(pair.substr(0, pair.find('=') + 1), masking::kMask,
                      cookie.substr(pair.size()));
}

}  // namespace

RunRecording::RunRecording(UniqueFd body_file, MemoryBudget& shared_bytes)
    : reply_bytes(kMaxRecordingBytesPerRun, &shared_bytes) {
  if (body_file.valid()) bodies.emplace(std::move(body_file));
}

void ExchangeRecorder::Describe(const AdmittedServer& site, const Head& head, BodyStart body,
                                masking::Rules& rules) {
  const MaskedRequest masked = MaskRequest(intent_, site.server, head, body, rules);
  request_ = masked.Text();
  intent_.set_request_sha256(Sha256Hex(request_));
  intent_.set_about(AboutRequest(intent_, masked, site.endpoint.bucket));
}

void ExchangeRecorder::KeepRequest(const Verdict& verdict) {
  not_kept_ = verdict.not_kept();
  not_kept_ = Keep(intent_.request_sha256(), std::exchange(request_, {}));
  if (verdict.unmasked()) not_kept_ = evidence::kUnmasked;
}

void ExchangeRecorder::AddHead(int status, const Headers& headers) {
  head_ = absl::StrCat(status, "\n");
  for (const auto& [name, value] : headers) {
    absl::StrAppend(&head_, name, ": ", name == "set-cookie" ? WithoutCookieValue(value) : value,
                    "\n");
  }
  body_hash_.emplace();
  body_bytes_.emplace(kMaxKeptReplyBytes, &run_.reply_bytes);
  if (MayBeError(intent_, status)) error_ = Response{.status = status, .headers = headers};

  uint64_t length = 0;
  if (intent_.method() == "HEAD" || !absl::SimpleAtoi(headers.Get("content-length"), &length))
    return;
  if (length > kMaxKeptReplyBytes) Drop(evidence::kTooLarge);
  if (not_kept_.empty()) body_.reserve(length);
}

void ExchangeRecorder::AddBody(absl::string_view piece) {
  body_hash_->Update(piece);
  if (error_)
    absl::StrAppend(&error_->body, piece.substr(0, kErrorStartBytes - error_->body.size()));
  if (!not_kept_.empty()) return;
  if (!body_bytes_->Take(piece.size())) return Drop(evidence::kTooLarge);
  body_.append(piece.data(), piece.size());
}

void ExchangeRecorder::AddWhole(Response reply, absl::string_view method) {
  reply.headers.Set("content-length", absl::StrCat(reply.body.size()));
  AddHead(reply.status, reply.headers);
  if (method != "HEAD") AddBody(reply.body);
}

void ExchangeRecorder::Finish(Completion& completion) {
  if (!body_hash_) return;
  // The digest of a reply that was not masked would let its readers test guesses at a secret.
  if (not_kept_ != evidence::kUnmasked) {
    completion.set_reply_head_sha256(Sha256Hex(head_));
    completion.set_reply_sha256(body_hash_->FinishHex());
  }
  not_kept_ = Keep(completion.reply_head_sha256(), head_);
  completion.set_not_kept(Keep(completion.reply_sha256(), body_));
  // An error that Sandy wrote is not the server's.
  if (error_ && std::cmp_equal(error_->status, completion.status())) {
    completion.set_error_code(ErrorCodeOfReply(intent_, *error_));
  }
}

void ExchangeRecorder::Drop(const char* why) {
  if (not_kept_.empty()) not_kept_ = why;
  std::string().swap(body_);
  body_bytes_.reset();
}

// Returns why it is not kept, or an empty string.
std::string ExchangeRecorder::Keep(const std::string& sha256, absl::string_view content) {
  if (!not_kept_.empty()) return not_kept_;
  return run_.bodies ? evidence::WhyNotWritten(run_.bodies->Add(sha256, content))
                     : evidence::kDiskFull;
}

}  // namespace sandy::gateway

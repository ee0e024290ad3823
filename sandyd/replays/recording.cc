#include "sandyd/replays/recording.h"

#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/evidence/body_file.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy {
namespace {

constexpr size_t kMaxExchangeBytes = 2 * kMiB;  // Without its reply's body.
// A tool's call also takes root's memory, so it counts as this much more.
constexpr size_t kBytesForEachToolCall = 16 * kKiB;
// As parsed, which can be many times its size on the wire. Its scripts can have 8 MiB.
constexpr size_t kMaxStartBytes = 16 * kMiB;
constexpr int kMaxRecordingsOfUser = 4;

std::string EntryOf(const v1::RecordedExchange& exchange) {
  gateway::ReplayEntry entry;
  entry.set_request(exchange.request());
  entry.set_request_sha256(exchange.request_sha256());
  entry.set_refusal(exchange.refusal());
  entry.set_error(exchange.error());
  entry.set_reply_head(exchange.reply_head());
  entry.set_is_missing(exchange.is_missing());
  return entry.SerializeAsString();
}

}  // namespace

class Recordings::Upload {
 public:
  Upload(Recordings& owner, uid_t user, const v1::Limits& limits)
      : owner_(owner), user_(user), limits_(limits) {
    recording_->quota = std::shared_ptr<void>(nullptr, [&owner, user, taken = taken_](void*) {
      const absl::MutexLock lock(&owner.mutex_);
      owner.usage_[user].bytes -= *taken;
      --owner.usage_[user].recordings;
    });
  }

  absl::StatusOr<std::shared_ptr<const Recording>> Receive(const Receiver& receive) && {
    v1::ReplayPart part;
    if (!receive(part) || !part.has_start()) return Malformed("it must begin with `start`");
    if (part.SpaceUsedLong() > kMaxStartBytes) return Malformed("its `start` is too large");
    RETURN_IF_ERROR(Charge(part.ByteSizeLong()));
    recording_->start = std::move(*part.mutable_start());
    RETURN_IF_ERROR(CreateFile());
    while (receive(part)) {
      RETURN_IF_ERROR(part.has_exchange() ? AddExchange(part.exchange())
                      : part.has_body()   ? AddBody(part.body())
                                          : Malformed("it has a second `start`"));
    }
    RETURN_IF_ERROR(EndFrame());
    return std::move(recording_);
  }

 private:
  static absl::Status Malformed(absl::string_view why) {
    return absl::InvalidArgumentError(absl::StrCat("the recording cannot be used: ", why));
  }

  absl::Status CreateFile() {
    const std::string path = absl::StrCat(owner_.folder_, "/", RandomUuid(), ".replay");
    ASSIGN_OR_RETURN(writable_, Open(path, O_WRONLY | O_CREAT | O_EXCL, 0600));
    absl::StatusOr<UniqueFd> readable = Open(path, O_RDONLY);
    RETURN_IF_ERROR(Sys(unlink(path.c_str()), "unlink a recording"));
    ASSIGN_OR_RETURN(recording_->file, std::move(readable));
    return absl::OkStatus();
  }

  absl::Status AddExchange(const v1::RecordedExchange& exchange) {
    const bool is_tool = exchange.request_sha256().empty();
    if (!IsSha256(is_tool ? exchange.args_sha256() : exchange.request_sha256()) ||
        std::max(exchange.server().size(), exchange.tool().size()) > 4 * kMaxTaskNameBytes ||
        exchange.ByteSizeLong() > kMaxExchangeBytes) {
      return Malformed("a request in it has no digest, or is too long");
    }
    // A run may make this many requests, and as many calls. One more of each ends it.
    if (++exchanges_ > 2 * (uint64_t{limits_.requests()} + 1)) {
      return absl::OutOfRangeError(
          "the recording has more requests than the grant's limits.requests");
    }
    RETURN_IF_ERROR(EndFrame());
    const std::string entry = is_tool ? "" : EntryOf(exchange);
    frame_at_ = size_;
    frame_ = {.entry_bytes = static_cast<uint32_t>(entry.size())};
    RETURN_IF_ERROR(Append(std::string(sizeof frame_, '\0') + entry));
    if (!is_tool) return absl::OkStatus();

    RETURN_IF_ERROR(Charge(kBytesForEachToolCall));
    recording_->tool_calls.push_back({exchange.server(),
                                      exchange.tool(),
                                      exchange.args_sha256(),
                                      exchange.is_missing(),
                                      !exchange.error().empty(),
                                      {size_}});
    return AddBody(exchange.error());
  }

  absl::Status AddBody(const std::string& bytes) {
    if (exchanges_ == 0 || frame_.body_bytes + bytes.size() > evidence::kMaxBodyBytes) {
      return Malformed("a body in it belongs to no request, or is too long");
    }
    frame_.body_bytes += bytes.size();
    if (frame_.entry_bytes == 0) recording_->tool_calls.back().answer.size = frame_.body_bytes;
    return Append(bytes);
  }

  absl::Status EndFrame() const {
    if (size_ == 0) return absl::OkStatus();
    return Sys(pwrite(writable_.get(), &frame_, sizeof frame_, frame_at_), "write a recording");
  }

  absl::Status Append(absl::string_view bytes) {
    RETURN_IF_ERROR(Charge(bytes.size()));
    RETURN_IF_ERROR(owner_.disk_.CheckRoom(DiskReserve::Use::kBulk, bytes.size()));
    size_ += static_cast<off_t>(bytes.size());
    return WriteAll(writable_.get(), bytes);
  }

  absl::Status Charge(uint64_t bytes) {
    const absl::MutexLock lock(&owner_.mutex_);
    uint64_t& used = owner_.usage_[user_].bytes;
    if (used + bytes > limits_.evidence_mb() * kMiB) {
      return absl::OutOfRangeError(absl::StrCat("the recordings that you are replaying have over ",
                                                limits_.evidence_mb(),
                                                " MB, which is the grant's limits.evidence_mb"));
    }
    used += bytes;
    *taken_ += bytes;
    return absl::OkStatus();
  }

  Recordings& owner_;
  const uid_t user_;
  const v1::Limits& limits_;
  const std::shared_ptr<uint64_t> taken_ = std::make_shared<uint64_t>(0);
  std::shared_ptr<Recording> recording_ = std::make_shared<Recording>();
  UniqueFd writable_;
  off_t size_ = 0;
  uint64_t exchanges_ = 0;
  evidence::ReplayFrame frame_;  // The last one, which is written when it is complete.
  off_t frame_at_ = 0;
};

absl::StatusOr<std::shared_ptr<const Recording>> Recordings::Receive(uid_t user,
                                                                     const v1::Limits& limits,
                                                                     const Receiver& receive) {
  {
    const absl::MutexLock lock(&mutex_);
    if (usage_[user].recordings == kMaxRecordingsOfUser) {
      return absl::ResourceExhaustedError(absl::StrCat("you have ", kMaxRecordingsOfUser,
                                                       " replays under way, which is the limit"));
    }
    ++usage_[user].recordings;
  }
  return Upload(*this, user, limits).Receive(receive);
}

}  // namespace sandy

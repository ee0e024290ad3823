#include "sandyd/runs/runner_link.h"

#include <endian.h>
#include <sys/socket.h>

#include <array>
#include <cstring>

#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "policy/packages.h"

namespace sandy {
namespace {

constexpr size_t kMaxResultBytes = 256 * kKiB;
constexpr size_t kMaxFrameBytes = kMaxResultBytes + 1 * kKiB;
constexpr int kMaxTests = 1000;
constexpr size_t kMaxMessages = 5000;
constexpr size_t kMaxClockBytes = 1 * kMiB;
constexpr size_t kMaxPackages = 64;
constexpr size_t kMaxMaskedTools = 50;
constexpr size_t kMaxDescriptionBytes = 800;  // Room for any 200 characters.

absl::Status Misuse(absl::string_view what) {
  return absl::OutOfRangeError("the script sent sandyd " + std::string(what));
}

absl::Status Junk() {
  return Misuse("a message that is malformed or too long; leave descriptor 3 alone");
}

}  // namespace

std::array<pollfd, 2> RunnerLink::Interests() const {
  if (!open_) return {{{-1}, {-1}}};
  if (unsent_.empty()) return {{{channel_.fd(), POLLIN}, {tools_.fd(), POLLIN}}};
  return {{{channel_.fd(), POLLIN | POLLOUT}, {-1}}};
}

absl::StatusOr<bool> RunnerLink::Step(const KeepWaiting& keep_waiting) {
  if (!open_) return false;
  ASSIGN_OR_RETURN(const bool heard, Read(keep_waiting));
  RETURN_IF_ERROR(Write());
  return heard;
}

void RunnerLink::AddMaskedCounts(v1::RunResult& result) const {
  const auto add = [&result](const std::string& action, uint64_t count) {
    if (count == 0) return;
    v1::MaskedValues& values = *result.add_masked();
    values.set_action(action);
    values.set_count(count);
  };
  size_t tools = 0;
  uint64_t in_others = 0;
  for (const auto& [tool, count] : masked_by_tool_) {
    if (++tools <= kMaxMaskedTools) {
      add("tool " + tool, count);
    } else {
      in_others += count;
    }
  }
  add("other tools", in_others);
  add("evidence", recorder_.masked());
}

// Never waits, as the script may be busy, or blocked on its output.
absl::Status RunnerLink::Write() {
  // Take new replies only once the previous ones are sent, so that a script that never reads cannot
  // pile them up.
  if (unsent_.empty()) {
    ASSIGN_OR_RETURN(std::vector<guest::ToolReply> replies, tools_.TakeReplies());
    if (!replies.empty()) masked_by_tool_ = tools_.masked();
    for (guest::ToolReply& reply : replies) {
      guest::ToRunner message;
      *message.mutable_tool_reply() = std::move(reply);
      unsent_ += Channel::Frame(message);
    }
  }
  if (unsent_.empty()) return absl::OkStatus();
  const ssize_t count = send(channel_.fd(), unsent_.data() + sent_, unsent_.size() - sent_,
                             MSG_DONTWAIT | MSG_NOSIGNAL);
  if (count > 0) sent_ += count;
  if (sent_ == unsent_.size() || (count < 0 && errno != EAGAIN)) {
    unsent_ = std::string();
    sent_ = 0;
  }
  return absl::OkStatus();
}

absl::StatusOr<bool> RunnerLink::Read(const KeepWaiting& keep_waiting) {
  // There is no control buffer, so the kernel drops any descriptors that were sent.
  std::array<char, 16 * kKiB> buffer;
  const ssize_t count = recv(channel_.fd(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count <= 0) {
    open_ = count < 0 && errno == EAGAIN;
    return false;
  }
  unread_.append(buffer.data(), count);
  for (uint32_t length = 0; open_ && unread_.size() >= sizeof length;) {
    std::memcpy(&length, unread_.data(), sizeof length);
    length = le32toh(length);
    if (length > kMaxFrameBytes) return Junk();
    if (unread_.size() < sizeof length + length) break;
    guest::FromRunner message;
    if (!message.ParseFromString(unread_.substr(sizeof length, length))) return Junk();
    unread_.erase(0, sizeof length + length);
    RETURN_IF_ERROR(Handle(message, keep_waiting));
  }
  return true;
}

absl::Status RunnerLink::Handle(const guest::FromRunner& message, const KeepWaiting& keep_waiting) {
  if (message.has_tool_call()) return tools_.Begin(message.tool_call());
  if (message.has_clock()) {
    // Past the limit, a replay's clock simply runs on from the last reading that was kept.
    if (clock_.size() < kMaxClockBytes) clock_ += message.clock();
    return absl::OkStatus();
  }
  if (++messages_ > kMaxMessages) return Misuse("too many evidence entries and results");
  // The sandbox was claimed before the pool had read this message.
  if (message.has_warm()) return absl::OkStatus();
  if (message.has_evidence()) return AddEvidence(message.evidence(), keep_waiting);
  if (message.has_result()) return AddResult(message.result());
  if (message.has_description()) return SetDescription(message.description());
  if (!message.has_exit()) return Junk();
  open_ = false;
  exit_code_ = static_cast<uint8_t>(message.exit().code());
  for (const std::string& name : message.exit().packages()) {
    if (packages_.size() < kMaxPackages && policy::IsPackageName(name)) packages_.push_back(name);
  }
  return absl::OkStatus();
}

absl::Status RunnerLink::AddEvidence(const guest::Evidence& entry,
                                     const KeepWaiting& keep_waiting) {
  absl::StatusOr<guest::Receipt> receipt = recorder_.Append(entry, keep_waiting);
  guest::ToRunner reply;
  if (absl::IsInvalidArgument(receipt.status())) {
    reply.mutable_receipt()->set_error(Message(receipt.status()));
  } else {
    ASSIGN_OR_RETURN(*reply.mutable_receipt(), std::move(receipt));
  }
  unsent_ += Channel::Frame(reply);
  return absl::OkStatus();
}

// The runner sends this before the snippet starts. A second one would come from the snippet, which
// could then store what it has read in a text that is never masked.
absl::Status RunnerLink::SetDescription(const std::string& text) {
  if (description_) return Junk();
  description_ = Printable(Utf8Prefix(text, kMaxDescriptionBytes));
  return absl::OkStatus();
}

absl::Status RunnerLink::AddResult(const std::string& part) {
  result_bytes_ += part.size();
  v1::SnippetResult more;
  if (result_bytes_ > kMaxResultBytes || !more.ParseFromString(part) ||
      result_.tests_size() + more.tests_size() > kMaxTests) {
    return Misuse("a result that is malformed, or past 256 KiB or 1,000 tests");
  }
  more.DiscardUnknownFields();  // They could nest too deeply for the run's record to be read.
  result_.MergeFrom(more);
  return absl::OkStatus();
}

}  // namespace sandy

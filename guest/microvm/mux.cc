#include "guest/microvm/mux.h"

#include <endian.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <cstring>
#include <vector>

#include "lib/base/channel.h"
#include "lib/base/limits.h"

namespace sandy::vm {
namespace {

constexpr size_t kMaxFrameBytes = 4 * kMiB;
constexpr size_t kMaxStreams = 1024;
constexpr size_t kChunkBytes = 64 * kKiB;
constexpr int64_t kWindowBytes = 256 * kKiB;
constexpr size_t kLargestPipeBytes = 1 * kMiB;

Frame On(uint32_t stream) {
  Frame frame;
  frame.set_stream(stream);
  return frame;
}

void MakeNonBlocking(int fd) { fcntl(fd, F_SETFL, O_NONBLOCK); }

// Gives what one read of at most `most` bytes found. Empty with `ended` false means to try later.
absl::string_view ReadSome(int fd, size_t most, bool& ended) {
  static std::string buffer(kLargestPipeBytes, '\0');
  const ssize_t count = read(fd, buffer.data(), std::min(most, buffer.size()));
  ended = count == 0 || (count < 0 && errno != EAGAIN);
  return {buffer.data(), count > 0 ? static_cast<size_t>(count) : 0};
}

}  // namespace

Mux::Mux(UniqueFd wire, std::function<absl::Status(const Frame&)> on_frame)
    : wire_(std::move(wire)), on_frame_(std::move(on_frame)) {
  MakeNonBlocking(wire_.get());
}

void Mux::Send(const Frame& frame) { outgoing_ += Channel::Frame(frame); }

void Mux::AddStream(uint32_t id, UniqueFd fd, Use use) {
  if (fd.valid() && streams_.size() < kMaxStreams && !streams_.contains(id)) {
    MakeNonBlocking(fd.get());
    streams_[id] = {std::move(fd), use != Use::kWrite, use != Use::kRead, kWindowBytes};
    return;
  }
  Frame frame = On(id);
  frame.mutable_end();
  Send(frame);
  frame.mutable_stop_sending();
  Send(frame);
}

void Mux::Watch(int fd, std::function<absl::Status()> on_readable) {
  MakeNonBlocking(fd);
  watched_[fd] = std::move(on_readable);
}

absl::Status Mux::PollOnce() {
  RETURN_IF_ERROR(WriteWire());
  std::vector<pollfd> events = {
      {wire_.get(), static_cast<short>(POLLIN | (outgoing_.empty() ? 0 : POLLOUT))}};
  std::vector<uint32_t> ids;
  for (const auto& [id, stream] : streams_) {
    const short interest = Interest(id, stream);
    if (interest == 0) continue;
    events.push_back({stream.fd.get(), interest});
    ids.push_back(id);
  }
  for (const auto& [fd, callback] : watched_) events.push_back({fd, POLLIN});
  RETURN_IF_ERROR(Sys(TEMP_FAILURE_RETRY(poll(events.data(), events.size(), -1)), "poll"));

  for (size_t i = 1; i < events.size(); ++i) {
    const pollfd& event = events[i];
    if (event.revents == 0) continue;
    if (i <= ids.size()) {
      if ((event.events & POLLOUT) != 0) Write(ids[i - 1]);
      if ((event.events & POLLIN) != 0) Read(ids[i - 1], kChunkBytes);
    } else if (const auto found = watched_.find(event.fd); found != watched_.end()) {
      const std::function<absl::Status()> callback = found->second;  // It may unwatch itself.
      RETURN_IF_ERROR(callback());
    }
  }
  if ((events[0].revents & ~POLLOUT) != 0) RETURN_IF_ERROR(ReadWire());
  CloseFinished();
  return absl::OkStatus();
}

void Mux::FlushProgramOutput() {
  for (const uint32_t id : {kStdout, kStderr, kProgram}) Read(id, kLargestPipeBytes);
}

bool Mux::HasUndeliveredOutput() const {
  return HasPending(kStdout) || HasPending(kStderr) || HasPending(kProgram);
}

bool Mux::HasPending(uint32_t id) const {
  const auto found = streams_.find(id);
  return found != streams_.end() && !found->second.pending.empty();
}

short Mux::Interest(uint32_t id, const Stream& stream) const {
  const bool held = id == kProgram && (HasPending(kStdout) || HasPending(kStderr));
  return static_cast<short>((stream.reading && stream.credit > 0 ? POLLIN : 0) |
                            (!stream.pending.empty() && !held ? POLLOUT : 0));
}

void Mux::Read(uint32_t id, size_t most) {
  const auto found = streams_.find(id);
  if (found == streams_.end() || !found->second.reading) return;
  Stream& stream = found->second;
  bool ended = false;
  const absl::string_view data = ReadSome(stream.fd.get(), most, ended);
  if (data.empty() && !ended) return;
  Frame frame = On(id);
  if (ended) {
    frame.mutable_end();
    stream.reading = false;
  } else {
    frame.set_data(data.data(), data.size());
    stream.credit -= std::ssize(data);
  }
  if (id == kProgram) {
    Read(kStdout, kLargestPipeBytes);
    Read(kStderr, kLargestPipeBytes);
  }
  Send(frame);
}

void Mux::Write(uint32_t id) {
  Stream& stream = streams_.at(id);
  const ssize_t count = write(stream.fd.get(), stream.pending.data(), stream.pending.size());
  if (count < 0 && errno == EAGAIN) return;
  Frame frame = On(id);
  if (count < 0) {
    frame.mutable_stop_sending();
    stream.pending.clear();
    stream.writing = false;
  } else {
    frame.set_credit(count);
    stream.pending.erase(0, count);
  }
  Send(frame);
}

void Mux::CloseFinished() {
  for (auto& [id, stream] : streams_) {
    if (stream.writing && stream.peer_ended && stream.pending.empty()) {
      shutdown(stream.fd.get(), SHUT_WR);
      stream.writing = false;
    }
  }
  std::erase_if(streams_,
                [](const auto& entry) { return !entry.second.reading && !entry.second.writing; });
}

absl::Status Mux::ReadWire() {
  bool ended = false;
  const absl::string_view data = ReadSome(wire_.get(), kLargestPipeBytes, ended);
  if (ended) return absl::AbortedError("the virtio port closed");
  incoming_.append(data.data(), data.size());
  size_t used = 0;
  for (uint32_t length = 0; incoming_.size() - used >= sizeof length;) {
    std::memcpy(&length, incoming_.data() + used, sizeof length);
    length = le32toh(length);
    if (length > kMaxFrameBytes)
      return absl::InternalError("an oversized frame on the virtio port");
    if (incoming_.size() - used - sizeof length < length) break;
    Frame frame;
    if (!frame.ParseFromArray(incoming_.data() + used + sizeof length, static_cast<int>(length))) {
      return absl::InternalError("a malformed frame on the virtio port");
    }
    used += sizeof length + length;
    RETURN_IF_ERROR(Dispatch(frame));
  }
  incoming_.erase(0, used);
  return absl::OkStatus();
}

absl::Status Mux::WriteWire() {
  size_t sent = 0;
  while (sent < outgoing_.size()) {
    const ssize_t count = write(wire_.get(), outgoing_.data() + sent, outgoing_.size() - sent);
    if (count < 0 && errno != EAGAIN) return absl::AbortedError("the virtio port closed");
    if (count <= 0) break;
    sent += count;
  }
  outgoing_.erase(0, sent);
  return absl::OkStatus();
}

// A peer that ignores its window only fills the memory of its own sandbox.
absl::Status Mux::Dispatch(const Frame& frame) {
  if (!frame.has_data() && !frame.has_credit() && !frame.has_end() && !frame.has_stop_sending()) {
    return on_frame_(frame);
  }
  const auto found = streams_.find(frame.stream());
  if (found == streams_.end()) return absl::OkStatus();  // It has closed on this side.
  Stream& stream = found->second;
  if (stream.writing) stream.pending += frame.data();
  stream.credit = std::min(stream.credit + frame.credit(), kWindowBytes);
  stream.peer_ended |= frame.has_end();
  stream.reading &= !frame.has_stop_sending();
  return absl::OkStatus();
}

void SendAtOnce(int socket) {
  const int on = 1;
  setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
}

}  // namespace sandy::vm

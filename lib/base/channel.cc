#include "lib/base/channel.h"

#include <endian.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <cstring>

#include <absl/strings/str_cat.h>
#include <google/protobuf/message_lite.h>

#include "lib/base/file.h"

namespace sandy {
namespace {

struct ControlBuffer {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(Channel::kMaxFds * sizeof(int))> bytes = {};
};

absl::Status PeerClosed() { return absl::AbortedError("the other process closed its channel"); }

void AttachFds(const std::vector<int>& fds, ControlBuffer& control, msghdr& header) {
  const size_t size = fds.size() * sizeof(int);
  header.msg_control = control.bytes.data();
  header.msg_controllen = CMSG_SPACE(size);
  cmsghdr* rights = CMSG_FIRSTHDR(&header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(size);
  std::memcpy(CMSG_DATA(rights), fds.data(), size);
}

void TakeFds(msghdr& header, std::vector<UniqueFd>& fds) {
  for (cmsghdr* part = CMSG_FIRSTHDR(&header); part != nullptr; part = CMSG_NXTHDR(&header, part)) {
    if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS) continue;
    for (size_t at = 0; at < part->cmsg_len - CMSG_LEN(0); at += sizeof(int)) {
      int fd = -1;
      std::memcpy(&fd, CMSG_DATA(part) + at, sizeof fd);
      fds.emplace_back(fd);
    }
  }
}

}  // namespace

std::string Channel::Frame(const google::protobuf::MessageLite& message) {
  const uint32_t length = htole32(static_cast<uint32_t>(message.ByteSizeLong()));
  std::string frame(sizeof length, '\0');
  std::memcpy(frame.data(), &length, sizeof length);
  message.AppendToString(&frame);
  return frame;
}

absl::Status Channel::Send(const google::protobuf::MessageLite& message, absl::Time deadline,
                           const std::vector<int>& fds) const {
  if (fds.size() > kMaxFds) return absl::InternalError("too many descriptors for one message");
  std::string frame = Frame(message);
  ControlBuffer control;
  for (size_t sent = 0; sent < frame.size();) {
    iovec data = {.iov_base = frame.data() + sent, .iov_len = frame.size() - sent};
    msghdr header = {.msg_iov = &data, .msg_iovlen = 1};
    if (sent == 0 && !fds.empty()) AttachFds(fds, control, header);
    const ssize_t count = sendmsg(fd(), &header, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (count >= 0) {
      sent += count;
    } else if (errno == EAGAIN) {
      RETURN_IF_ERROR(WaitFor(fd(), POLLOUT, deadline));
    } else {
      return errno == EPIPE || errno == ECONNRESET ? PeerClosed() : ErrnoError("send a message");
    }
  }
  return absl::OkStatus();
}

absl::Status Channel::Receive(google::protobuf::MessageLite& message, absl::Time deadline,
                              std::vector<UniqueFd>* fds) const {
  uint32_t length = 0;
  std::string data(sizeof length, '\0');
  RETURN_IF_ERROR(ReadExactly(data, deadline, fds));
  std::memcpy(&length, data.data(), sizeof length);
  length = le32toh(length);
  if (length > max_frame_bytes_) {
    return absl::InternalError(
        absl::StrCat("a message of ", length, " bytes exceeds the limit of ", max_frame_bytes_));
  }
  data.resize(length);
  RETURN_IF_ERROR(ReadExactly(data, deadline, nullptr));
  if (!message.ParseFromString(data)) {
    return absl::InternalError("malformed " + message.GetTypeName());
  }
  return absl::OkStatus();
}

void Channel::Shutdown() const { shutdown(fd(), SHUT_RDWR); }

absl::Status Channel::ReadExactly(std::string& data, absl::Time deadline,
                                  std::vector<UniqueFd>* fds) const {
  for (size_t filled = 0; filled < data.size();) {
    iovec rest = {.iov_base = data.data() + filled, .iov_len = data.size() - filled};
    msghdr header = {.msg_iov = &rest, .msg_iovlen = 1};
    // With no room for them, the kernel drops any descriptors that were sent.
    ControlBuffer control;
    const bool wants_fds = fds != nullptr && filled == 0;
    if (wants_fds) {
      header.msg_control = control.bytes.data();
      header.msg_controllen = control.bytes.size();
    }
    const ssize_t count = recvmsg(fd(), &header, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
    if (count < 0 && errno == EAGAIN) {
      RETURN_IF_ERROR(WaitFor(fd(), POLLIN, deadline));
      continue;
    }
    if (count == 0 || (count < 0 && errno == ECONNRESET)) return PeerClosed();
    RETURN_IF_ERROR(Sys(count, "receive a message"));
    filled += count;
    if (!wants_fds) continue;
    TakeFds(header, *fds);
    if ((header.msg_flags & MSG_CTRUNC) != 0) {
      return absl::InternalError("descriptors were lost in transit; raise the open-file limit");
    }
  }
  return absl::OkStatus();
}

}  // namespace sandy

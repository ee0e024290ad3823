#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace google::protobuf {
class MessageLite;
}

namespace sandy {

// Protobuf messages between Sandy's own processes, on a Unix stream socket. A frame is a four-byte
// little-endian length and then the message; descriptors travel with the frame's first byte.
//
// One thread may send while another receives. After an error the stream's position is unknown, and
// the channel must be dropped.
class Channel {
 public:
  static constexpr size_t kMaxFds = 128;

  // A received frame longer than `max_frame_bytes` is refused before anything is allocated.
  Channel(UniqueFd socket, size_t max_frame_bytes)
      : socket_(std::move(socket)), max_frame_bytes_(max_frame_bytes) {}

  // The length and the message, for a sender that does its own writing.
  static std::string Frame(const google::protobuf::MessageLite& message);

  absl::Status Send(const google::protobuf::MessageLite& message, absl::Time deadline,
                    const std::vector<int>& fds = {}) const;

  // ABORTED if the peer has closed. Descriptors are closed unless `fds` takes them.
  absl::Status Receive(google::protobuf::MessageLite& message, absl::Time deadline,
                       std::vector<UniqueFd>* fds = nullptr) const;

  // Ends both directions, waking any thread that waits on either end.
  void Shutdown() const;

  int fd() const { return socket_.get(); }

 private:
  absl::Status ReadExactly(std::string& data, absl::Time deadline,
                           std::vector<UniqueFd>* fds) const;

  UniqueFd socket_;
  size_t max_frame_bytes_;
};

}  // namespace sandy

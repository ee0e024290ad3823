#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "sandy/internal/vm.pb.h"

namespace sandy::vm {

// Multiplexes many streams over the virtio port, and runs the event loop of either end. Each stream
// has its own flow-control window, so one that is not read blocks no other. One exception is
// deliberate: the program's output is delivered before any later message on its channel.
class Mux {
 public:
  static constexpr uint32_t kStdout = 1;
  static constexpr uint32_t kStderr = 2;
  static constexpr uint32_t kProgram = 3;

  // What is done with a stream's descriptor.
  enum class Use { kRead, kWrite, kBoth };

  // `on_frame` receives every frame except data, credit, end and stop_sending.
  Mux(UniqueFd wire, std::function<absl::Status(const Frame&)> on_frame);

  void Send(const Frame& frame);

  // Connects `fd` to the stream `id`. The stream is refused if `fd` is invalid, the id is in use or
  // there are too many streams.
  void AddStream(uint32_t id, UniqueFd fd, Use use);

  void Watch(int fd, std::function<absl::Status()> on_readable);
  void Unwatch(int fd) { watched_.erase(fd); }

  // Runs one iteration of the event loop. ABORTED once the wire has closed.
  absl::Status PollOnce();

  // Sends what the program has left in its descriptors, whatever the windows.
  void FlushProgramOutput();
  bool HasUndeliveredOutput() const;

 private:
  struct Stream {
    UniqueFd fd;
    bool reading;
    bool writing;
    int64_t credit;
    bool peer_ended = false;
    std::string pending;
  };

  bool HasPending(uint32_t id) const;
  short Interest(uint32_t id, const Stream& stream) const;
  void Read(uint32_t id, size_t most);
  void Write(uint32_t id);
  void CloseFinished();
  absl::Status ReadWire();
  absl::Status WriteWire();
  absl::Status Dispatch(const Frame& frame);

  const UniqueFd wire_;
  const std::function<absl::Status(const Frame&)> on_frame_;
  std::string incoming_;
  std::string outgoing_;
  std::map<uint32_t, Stream> streams_;
  std::map<int, std::function<absl::Status()>> watched_;
};

// Sets TCP_NODELAY on a socket that carries a stream, whose data is already batched into frames.
void SendAtOnce(int socket);

}  // namespace sandy::vm

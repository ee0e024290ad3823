#include <sys/socket.h>

#include <array>
#include <csignal>

#include "guest/microvm/mux.h"
#include "lib/base/file.h"
#include "tests/fuzz/fuzzer.h"

namespace sandy::vm {
namespace {

FdPair Connected() {
  std::array<int, 2> ends = {};
  Require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data()) == 0,
          "sockets are left");
  return {UniqueFd(ends[0]), UniqueFd(ends[1])};
}

// `bytes` are all that a guest says on the wire.
void Fuzz(absl::string_view bytes) {
  std::signal(SIGPIPE, SIG_IGN);
  auto [guest, wire] = Connected();
  Require(WriteAll(guest.get(), bytes).ok() && shutdown(guest.get(), SHUT_WR) == 0,
          "the input fits");
  std::vector<UniqueFd> readers;
  std::function<void(uint32_t)> carry;
  Mux mux(std::move(wire), [&](const Frame& frame) {
    if (frame.has_open() && readers.size() < 16) carry(frame.stream());
    return absl::OkStatus();
  });
  carry = [&](uint32_t id) {
    auto [near, far] = Connected();
    Require(WriteAll(far.get(), "reply").ok(), "a reply fits");
    readers.push_back(std::move(far));
    mux.AddStream(id, std::move(near), id < Mux::kProgram ? Mux::Use::kWrite : Mux::Use::kBoth);
  };
  for (const uint32_t id : {Mux::kStdout, Mux::kStderr, Mux::kProgram}) carry(id);
  for (int turns = 0; mux.PollOnce().ok(); ++turns)
    Require(turns < 100, "the wire's end is noticed");

  size_t delivered = 0;
  std::string buffer(bytes.size() + 1, '\0');
  for (const UniqueFd& reader : readers) {
    delivered += std::max<ssize_t>(read(reader.get(), buffer.data(), buffer.size()), 0);
  }
  Require(delivered <= bytes.size(), "no more is delivered than was sent");
}

}  // namespace
}  // namespace sandy::vm

SANDY_FUZZ(sandy::vm::Fuzz)

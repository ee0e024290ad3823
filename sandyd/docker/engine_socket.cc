#include "sandyd/docker/engine_socket.h"

#include <poll.h>
#include <sys/socket.h>

#include <absl/functional/function_ref.h>
#include <absl/time/clock.h>
#include <boost/asio/error.hpp>

#include "lib/base/file.h"
#include "lib/base/local_socket.h"

namespace sandy::docker {
namespace {

// Repeats a non-blocking `transfer` until it succeeds, fails or runs out of time. The clock is
// checked even when the socket is ready, so a busy engine cannot outlast the deadline.
size_t TransferBefore(absl::Time deadline, int socket, short event,
                      absl::FunctionRef<ssize_t()> transfer, EngineSocket::Error& error) {
  while (absl::Now() < deadline && WaitFor(socket, event, deadline).ok()) {
    const ssize_t count = transfer();
    if (count >= 0) return count;
    if (errno != EAGAIN && errno != EINTR) {
      error.assign(errno, boost::system::system_category());
      return 0;
    }
  }
  error = boost::asio::error::timed_out;
  return 0;
}

}  // namespace

absl::StatusOr<EngineSocket> EngineSocket::Connect(const std::string& path, absl::Time deadline) {
  absl::StatusOr<UniqueFd> socket = ConnectLocal(path);
  if (!socket.ok()) {
    return absl::UnavailableError("Docker did not answer: " + Message(socket.status()));
  }
  const absl::StatusOr<ucred> peer = PeerOf(socket->get());
  if (!peer.ok() || peer->uid != 0)
    return absl::UnavailableError("the process on the Docker socket does not run as root");
  return EngineSocket(*std::move(socket), deadline);
}

size_t EngineSocket::Receive(boost::asio::mutable_buffer buffer, Error& error) const {
  const auto transfer = [&] {
    return recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  };
  const size_t count = TransferBefore(deadline_, socket_.get(), POLLIN, transfer, error);
  if (count == 0 && !error) error = boost::asio::error::eof;
  return count;
}

size_t EngineSocket::Send(boost::asio::const_buffer buffer, Error& error) const {
  const auto transfer = [&] {
    return send(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  };
  return TransferBefore(deadline_, socket_.get(), POLLOUT, transfer, error);
}

}  // namespace sandy::docker

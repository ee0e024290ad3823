#include "client/rpc/connections.h"

#include <grpc/grpc.h>
#include <poll.h>
#include <sys/socket.h>

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>
#include <grpcpp/create_channel_posix.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/local_socket.h"
#include "lib/base/text.h"
#include "proto/refusal.h"

namespace sandy::client {
namespace {

// Requests carry credentials, and replies name folders to write and delete, so nothing is exchanged
// with a listener that any other user could have started.
absl::StatusOr<UniqueFd> ConnectToRoot(const std::string& path) {
  absl::StatusOr<UniqueFd> fd = ConnectLocal(path);
  if (!fd.ok()) {
    return absl::UnavailableError(absl::StrCat(
        "cannot reach sandyd at ", Printable(path), " (", fd.status().message(),
        "). Start it as root (`sudo systemctl start sandyd`, or `sudo sandyd`), or name its "
        "socket with --socket or SANDY_SOCKET"));
  }
  ASSIGN_OR_RETURN(const ucred peer, PeerOf(fd->get()));
  if (peer.uid != 0) {
    return absl::UnavailableError(absl::StrCat("the listener at ", Printable(path), " runs as uid ",
                                               peer.uid,
                                               " and not as root, so it is not sandyd; nothing was "
                                               "sent. Check --socket and SANDY_SOCKET"));
  }
  return fd;
}

// Waits for sandyd's first bytes, and returns the refusal if they are one. It only peeks, because
// otherwise they are gRPC's. A deadline, a hang-up or a closed socket ends the wait with OK, and
// the call that follows then fails for that same reason.
absl::Status CheckNotRefused(int socket, absl::Time deadline, const std::stop_token& hang_up) {
  const std::stop_callback wake(hang_up, [socket] { shutdown(socket, SHUT_RDWR); });
  WaitFor(socket, POLLIN, deadline).IgnoreError();
  std::string first_bytes(kMaxRefusalBytes, '\0');
  const ssize_t count =
      recv(socket, first_bytes.data(), first_bytes.size(), MSG_PEEK | MSG_DONTWAIT);
  first_bytes.resize(count > 0 ? count : 0);
  return ParseRefusal(first_bytes).value_or(absl::OkStatus());
}

absl::StatusOr<Connection> Connect(const std::string& path, absl::Time deadline,
                                   const std::stop_token& hang_up) {
  ASSIGN_OR_RETURN(UniqueFd fd, ConnectToRoot(path));
  // Without a lasting reference, gRPC would stop and restart its threads around every call.
  static std::once_flag started;
  std::call_once(started, grpc_init);
  RETURN_IF_ERROR(CheckNotRefused(fd.get(), deadline, hang_up));
  ASSIGN_OR_RETURN(UniqueFd copy, Duplicate(fd.get()));

  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  return Connection{std::move(copy), v1::Sandy::NewStub(grpc::CreateCustomInsecureChannelFromFd(
                                         "sandyd", fd.Release(), arguments))};
}

bool IsClosed(const Connection& connection) {
  return WaitFor(connection.socket.get(), POLLRDHUP, absl::Now()).ok();
}

}  // namespace

absl::StatusOr<Connection> Connections::Take(absl::Time deadline, const std::stop_token& hang_up) {
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(idle_, IsClosed);
    if (!idle_.empty()) {
      Connection connection = std::move(idle_.back());
      idle_.pop_back();
      return connection;
    }
  }
  return Connect(path_, deadline, hang_up);
}

absl::Status Connections::FinishCall(Connection connection, const grpc::Status& status,
                                     bool hung_up) {
  absl::Status ended(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
  // gRPC reports a broken connection under the code that sandyd uses for "no boundary".
  if (absl::IsUnavailable(ended) && IsClosed(connection)) {
    return absl::UnavailableError(absl::StrCat("lost the connection to sandyd at ",
                                               Printable(path_), " (", ended.message(),
                                               "). Check that it is running, and try again"));
  }
  if (absl::IsCancelled(ended) && !hung_up) {
    return absl::UnavailableError(
        absl::StrCat("sandyd at ", Printable(path_),
                     " stopped during the call, or gave up waiting for this client. Try again"));
  }
  if (absl::IsDeadlineExceeded(ended)) {
    return absl::UnavailableError(absl::StrCat("sandyd at ", Printable(path_),
                                               " did not answer in time (", ended.message(),
                                               "). Check its log, and try again"));
  }
  // Do not reuse a connection after a failure. For example, sandyd soon hangs up on a caller who
  // has lost their grant.
  const std::lock_guard lock(mutex_);
  if (ended.ok() && idle_.size() < max_idle_) idle_.push_back(std::move(connection));
  return ended;
}

}  // namespace sandy::client

#include "lib/client/daemon.h"

#include <grpc/grpc.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstdlib>
#include <memory>
#include <mutex>
#include <optional>

#include <absl/strings/str_cat.h>
#include <grpcpp/create_channel_posix.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandy/v1/sandy.grpc.pb.h"

namespace sandy::client {
namespace {

using Stub = v1::Sandy::Stub;

constexpr const char* kDefaultSocket = "/run/sandy/sandyd.sock";
constexpr timeval kConnectTimeout = {.tv_sec = 5};
constexpr absl::Duration kCallTimeout = absl::Seconds(30);
// For calls whose work grows with what is stored.
constexpr absl::Duration kLongCallTimeout = absl::Minutes(10);

absl::StatusOr<UniqueFd> ConnectSocket(const std::string& path) {
  sockaddr_un address = {.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) return ErrnoError("connect", ENAMETOOLONG);
  path.copy(address.sun_path, path.size());
  ASSIGN_OR_RETURN(UniqueFd fd, OwnFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  // Bounds connect(2), which otherwise blocks for as long as the listener's backlog is full.
  RETURN_IF_ERROR(
      Sys(setsockopt(fd.get(), SOL_SOCKET, SO_SNDTIMEO, &kConnectTimeout, sizeof kConnectTimeout),
          "set a timeout"));
  RETURN_IF_ERROR(Sys(
      TEMP_FAILURE_RETRY(connect(fd.get(), reinterpret_cast<sockaddr*>(&address), sizeof address)),
      "connect"));
  return fd;
}

// Requests carry credentials, and replies name folders to write and delete, so nothing is exchanged
// with a listener that any other user could have started.
absl::StatusOr<UniqueFd> ConnectToRoot(const std::string& path) {
  absl::StatusOr<UniqueFd> fd = ConnectSocket(path);
  if (!fd.ok()) {
    return absl::UnavailableError(absl::StrCat(
        "cannot reach sandyd at ", Printable(path), " (", fd.status().message(),
        "). Start it as root (`sudo systemctl start sandyd`, or `sudo sandyd`), or name its "
        "socket with --socket or SANDY_SOCKET"));
  }
  ucred peer = {};
  socklen_t size = sizeof peer;
  RETURN_IF_ERROR(
      Sys(getsockopt(fd->get(), SOL_SOCKET, SO_PEERCRED, &peer, &size), "identify the listener"));
  if (peer.uid != 0) {
    return absl::UnavailableError(absl::StrCat("the listener at ", Printable(path), " runs as uid ",
                                               peer.uid,
                                               " and not as root, so it is not sandyd; nothing was "
                                               "sent. Check --socket and SANDY_SOCKET"));
  }
  return fd;
}

struct Connection {
  std::string path;
  UniqueFd socket;  // A second descriptor for the socket that gRPC owns.
  std::unique_ptr<Stub> stub;
};

absl::StatusOr<Connection> Connect(const std::string& path) {
  ASSIGN_OR_RETURN(UniqueFd fd, ConnectToRoot(path));
  ASSIGN_OR_RETURN(UniqueFd copy, Duplicate(fd.get()));

  // Without a lasting reference, gRPC would stop and restart its threads around every call.
  static std::once_flag started;
  std::call_once(started, grpc_init);

  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(kMaxMessageBytes);
  return Connection{path, std::move(copy),
                    v1::Sandy::NewStub(grpc::CreateCustomInsecureChannelFromFd(
                        "sandyd", fd.Release(), arguments))};
}

absl::Status Convert(const grpc::Status& status, const Connection& connection) {
  const auto code = static_cast<absl::StatusCode>(status.error_code());
  // gRPC reports a broken connection under the code that sandyd uses for "no boundary".
  if (code == absl::StatusCode::kUnavailable &&
      WaitFor(connection.socket.get(), POLLRDHUP, absl::Now()).ok()) {
    return absl::UnavailableError(
        absl::StrCat("lost the connection to sandyd at ", Printable(connection.path), " (",
                     status.error_message(), "). Check that it is running, and try again"));
  }
  if (code == absl::StatusCode::kDeadlineExceeded) {
    return absl::UnavailableError(absl::StrCat("sandyd at ", Printable(connection.path),
                                               " did not answer in time (", status.error_message(),
                                               "). Check its log, and try again"));
  }
  return {code, status.error_message()};
}

template <typename Request, typename Response>
absl::StatusOr<Response> Call(const std::string& path,
                              grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                           Response*),
                              const Request& request, absl::Duration timeout = kCallTimeout) {
  ASSIGN_OR_RETURN(const Connection connection, Connect(path));
  grpc::ClientContext context;
  context.set_deadline(absl::ToChronoTime(After(timeout)));
  Response response;
  RETURN_IF_ERROR(Convert((*connection.stub.*method)(&context, request, &response), connection));
  return response;
}

template <typename Request, typename Event>
absl::Status Stream(const std::string& path,
                    std::unique_ptr<grpc::ClientReader<Event>> (Stub::*method)(grpc::ClientContext*,
                                                                               const Request&),
                    const Request& request, const Daemon::Listener<Event>& listener,
                    const std::stop_token& hang_up) {
  ASSIGN_OR_RETURN(const Connection connection, Connect(path));
  grpc::ClientContext context;
  const std::stop_callback on_hang_up(hang_up, [&context] { context.TryCancel(); });
  const auto reader = (*connection.stub.*method)(&context, request);
  for (Event event; reader->Read(&event);) listener(event);
  return Convert(reader->Finish(), connection);
}

std::string FindSocket(const std::string& flag) {
  if (!flag.empty()) return flag;
  const char* variable = std::getenv("SANDY_SOCKET");
  return variable != nullptr && *variable != '\0' ? variable : kDefaultSocket;
}

}  // namespace

Daemon::Daemon(const std::string& socket_flag) : socket_path_(FindSocket(socket_flag)) {}

absl::StatusOr<v1::DaemonStatus> Daemon::GetStatus() const {
  return Call(socket_path_, &Stub::GetStatus, v1::GetStatusRequest());
}

absl::StatusOr<v1::Session> Daemon::CreateSession(const v1::CreateSessionRequest& request) const {
  return Call(socket_path_, &Stub::CreateSession, request);
}

absl::StatusOr<v1::SessionDetail> Daemon::GetSession(const v1::SessionRequest& request) const {
  return Call(socket_path_, &Stub::GetSession, request);
}

absl::StatusOr<v1::ListSessionsResponse> Daemon::ListSessions(
    const v1::ListSessionsRequest& request) const {
  return Call(socket_path_, &Stub::ListSessions, request);
}

absl::StatusOr<v1::KillSessionResponse> Daemon::KillSession(
    const v1::SessionRequest& request) const {
  return Call(socket_path_, &Stub::KillSession, request);
}

absl::StatusOr<v1::Session> Daemon::DeleteSession(const v1::SessionRequest& request) const {
  return Call(socket_path_, &Stub::DeleteSession, request);
}

absl::Status Daemon::StartRun(const v1::StartRunRequest& request,
                              const Listener<v1::RunEvent>& listener,
                              const std::stop_token& hang_up) const {
  return Stream(socket_path_, &Stub::StartRun, request, listener, hang_up);
}

absl::Status Daemon::CancelRun(const std::string& run_id) const {
  v1::RunRequest request;
  request.set_run_id(run_id);
  return Call(socket_path_, &Stub::CancelRun, request).status();
}

absl::Status Daemon::RenewCredentials(const v1::RenewCredentialsRequest& request) const {
  return Call(socket_path_, &Stub::RenewCredentials, request).status();
}

absl::StatusOr<v1::Image> Daemon::CreateImage(bool force, const Listener<std::string>& progress,
                                              const std::stop_token& hang_up) const {
  v1::CreateImageRequest request;
  request.set_force(force);
  std::optional<v1::Image> image;
  const Listener<v1::ImageEvent> listener = [&](const v1::ImageEvent& event) {
    if (event.has_progress()) progress(event.progress());
    if (event.has_image()) image = event.image();
  };
  RETURN_IF_ERROR(Stream(socket_path_, &Stub::CreateImage, request, listener, hang_up));
  if (!image) return absl::InternalError("sandyd ended the build without an image; see its log");
  return *std::move(image);
}

absl::StatusOr<v1::DeleteImageResponse> Daemon::DeleteImage() const {
  return Call(socket_path_, &Stub::DeleteImage, v1::DeleteImageRequest(), kLongCallTimeout);
}

absl::StatusOr<v1::Image> Daemon::GetImage() const {
  return Call(socket_path_, &Stub::GetImage, v1::GetImageRequest());
}

absl::Status Daemon::ListAudit(const v1::ListAuditRequest& request,
                               const Listener<v1::AuditRecords>& listener,
                               const std::stop_token& hang_up) const {
  return Stream(socket_path_, &Stub::ListAudit, request, listener, hang_up);
}

absl::StatusOr<v1::AuditVerdict> Daemon::VerifyAudit() const {
  return Call(socket_path_, &Stub::VerifyAudit, v1::VerifyAuditRequest(), kLongCallTimeout);
}

absl::StatusOr<v1::PolicyView> Daemon::GetPolicy(bool all) const {
  v1::GetPolicyRequest request;
  request.set_all(all);
  return Call(socket_path_, &Stub::GetPolicy, request);
}

absl::StatusOr<v1::Explanation> Daemon::Explain(const v1::ExplainRequest& request) const {
  return Call(socket_path_, &Stub::Explain, request);
}

}  // namespace sandy::client

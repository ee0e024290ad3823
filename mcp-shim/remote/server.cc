#include "mcp-shim/remote/server.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <atomic>
#include <list>
#include <mutex>

#include "client/report/publish.h"
#include "lib/base/channel.h"
#include "lib/base/file.h"
#include "lib/base/remote_layout.h"
#include "lib/base/text.h"
#include "lib/base/thread.h"
#include "lib/base/time.h"
#include "mcp-shim/guide_resources.h"
#include "mcp-shim/remote/home.h"
#include "mcp-shim/remote/markdown_report.h"
#include "mcp-shim/remote/tools.h"
#include "sandy/internal/shim.pb.h"

namespace sandy::shim {
namespace {

constexpr int kHeartbeatMs = 1000;
constexpr size_t kPieceBytes = 256 * kKiB;
constexpr size_t kMaxHandoverBytes = 16 * kKiB;

// The way back for one request. Any thread may send.
class Replies {
 public:
  explicit Replies(const Channel& channel) : channel_(channel) {}

  absl::Status Send(const Reply& reply) {
    v1::ShimData data;
    data.set_message(reply.SerializeAsString());
    const std::lock_guard lock(mutex_);
    return channel_.Send(data, absl::InfiniteFuture());
  }

  absl::Status SendData(std::string bytes) {
    Reply reply;
    reply.set_data(std::move(bytes));
    return Send(reply);
  }

  absl::Status SendFile(const absl::StatusOr<UniqueFd>& file) {
    RETURN_IF_ERROR(file.status());
    for (uint64_t offset = 0;; offset += kPieceBytes) {
      ASSIGN_OR_RETURN(std::string piece, ReadPiece(file->get(), offset, kPieceBytes));
      if (piece.empty()) return absl::OkStatus();
      RETURN_IF_ERROR(SendData(std::move(piece)));
    }
  }

 private:
  const Channel& channel_;
  std::mutex mutex_;
};

// Markdown is parsed here, in the user's own jail, and not by the front that serves everyone.
absl::Status SendAsHtml(const std::string& path, Replies& replies) {
  const absl::StatusOr<UniqueFd> file = OpenReport(path);
  RETURN_IF_ERROR(file.status());
  ASSIGN_OR_RETURN(const report::Format format, report::FormatOfFile(path));
  if (format == report::Format::kHtml) return replies.SendFile(file);
  ASSIGN_OR_RETURN(const std::string html, RenderMarkdownReport(file->get(), BaseName(path)));
  for (size_t offset = 0; offset < html.size(); offset += kPieceBytes) {
    RETURN_IF_ERROR(replies.SendData(html.substr(offset, kPieceBytes)));
  }
  return absl::OkStatus();
}

// Returns once the message has its answer. If sandyd closes the channel first, a call is cancelled.
absl::Status AnswerMcp(const std::shared_ptr<const mcp::Service>& service,
                       const McpMessage& message, const Channel& channel, Replies& replies) {
  ASSIGN_OR_RETURN(const UniqueFd answered, OwnFd(eventfd(0, EFD_CLOEXEC), "eventfd"));
  mcp::Server server(service, [&](const mcp::Json& sent) {
    replies.SendData(mcp::Serialize(sent)).IgnoreError();  // The loop below sees a closed channel.
    if (!sent.contains("method")) eventfd_write(answered.get(), 1);
  });
  if (const auto revision = mcp::ParseRevision(message.revision())) {
    server.Resume(*revision, message.client());
  }
  server.Receive({.text = message.json()});
  Reply heartbeat;
  heartbeat.mutable_heartbeat();
  while (!server.idle()) {
    std::array<pollfd, 2> events = {{{answered.get(), POLLIN}, {channel.fd(), POLLRDHUP}}};
    if (TEMP_FAILURE_RETRY(poll(events.data(), events.size(), kHeartbeatMs)) != 0) break;
    server.Heartbeat(absl::Now());
    RETURN_IF_ERROR(replies.Send(heartbeat));
  }
  return absl::OkStatus();
}

class RemoteServer {
 public:
  RemoteServer(const client::Daemon& daemon, const Settings& settings) : daemon_(daemon) {
    mcp::Service service = MakeService(daemon, settings);
    AdaptToRemoteUser(service, daemon, [this] { return CheckRoom(); });
    service_ = std::make_shared<const mcp::Service>(guides::WithGuides(std::move(service)));
  }

  void Take(const Handover& handover, UniqueFd socket) {
    SetNoRoom(handover.no_room());
    workers_.remove_if([](const Worker& worker) { return worker.is_done.load(); });
    Worker& worker = workers_.emplace_back();
    absl::StatusOr<std::jthread> thread =
        StartThread([this, &worker, socket = std::move(socket)]() mutable {
          Serve(Channel(std::move(socket), kMaxMessageBytes));
          worker.is_done = true;
        });
    // Without a thread the socket closes, which the front reports.
    if (thread.ok()) {
      worker.thread = *std::move(thread);
    } else {
      worker.is_done = true;
    }
  }

 private:
  struct Worker {
    std::atomic<bool> is_done = false;
    std::jthread thread;
  };

  void Serve(const Channel& channel) {
    Replies replies(channel);
    const absl::Status status = Answer(channel, replies);
    Reply last;
    last.mutable_end()->set_code(status.raw_code());
    last.mutable_end()->set_message(ToValidUtf8(status.message()));
    replies.Send(last).IgnoreError();
  }

  absl::Status Answer(const Channel& channel, Replies& replies) {
    v1::ShimData data;
    RETURN_IF_ERROR(channel.Receive(data, After(absl::Minutes(1))));
    Request request;
    if (!request.ParseFromString(data.message())) request.Clear();
    switch (request.request_case()) {
      case Request::kMcp:
        return AnswerMcp(service_, request.mcp(), channel, replies);
      case Request::kListWork: {
        Reply reply;
        ASSIGN_OR_RETURN(*reply.mutable_work(), FindWork(daemon_, request.list_work().session()));
        return replies.Send(reply);
      }
      case Request::kReadFile:
        return replies.SendFile(
            OpenInHome(daemon_, request.read_file().session(), request.read_file().path()));
      case Request::kReadReport:
        return replies.SendFile(OpenReport(request.read_report()));
      case Request::kRenderReport:
        return SendAsHtml(request.render_report(), replies);
      case Request::kExportBundle:
        RETURN_IF_ERROR(CheckRoom());
        return replies.SendFile(ExportBundle(daemon_, request.export_bundle()));
      case Request::REQUEST_NOT_SET:
        break;
    }
    return absl::InvalidArgumentError("the shim does not know this request; restart sandyd");
  }

  void SetNoRoom(const std::string& reason) {
    const std::lock_guard lock(mutex_);
    no_room_ = reason;
  }

  absl::Status CheckRoom() {
    const std::lock_guard lock(mutex_);
    return no_room_.empty() ? absl::OkStatus() : absl::ResourceExhaustedError(no_room_);
  }

  const client::Daemon daemon_;
  std::mutex mutex_;
  std::string no_room_;
  std::shared_ptr<const mcp::Service> service_;
  std::list<Worker> workers_;  // Last, as they use the rest.
};

}  // namespace

absl::Status ServeRemoteUser(const client::Daemon& daemon, const Settings& settings) {
  const Channel control(UniqueFd(remote::kControlFd), kMaxHandoverBytes);
  RemoteServer server(daemon, settings);
  while (true) {
    Handover handover;
    std::vector<UniqueFd> sockets;
    RETURN_IF_ERROR(control.Receive(handover, absl::InfiniteFuture(), &sockets));
    for (UniqueFd& socket : sockets) server.Take(handover, std::move(socket));
  }
}

}  // namespace sandy::shim

#include "guest/runner/command_server.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <vector>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/time.h"

namespace sandy::runner {
namespace {

// sandyd ends a run that exceeds either of these.
constexpr size_t kMaxCallsInFlight = 8;
constexpr size_t kMaxRequestBytes = 250 * kKiB;

// So that a command that was stopped cannot hold up the others for long.
constexpr absl::Duration kCommandTimeout = absl::Seconds(30);

}  // namespace

absl::StatusOr<CommandServer> CommandServer::Listen(const Channel& daemon) {
  ASSIGN_OR_RETURN(
      UniqueFd fd,
      OwnFd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "make a socket"));
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  RETURN_IF_ERROR(Sys(bind(fd.get(), reinterpret_cast<const sockaddr*>(&address), size), "bind"));
  RETURN_IF_ERROR(Sys(listen(fd.get(), SOMAXCONN), "listen"));
  RETURN_IF_ERROR(
      Sys(getsockname(fd.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname"));
  return CommandServer(daemon, std::move(fd), ntohs(address.sin_port));
}

absl::Status CommandServer::ServeUntil(int done_fd, const std::function<void()>& before_evidence) {
  while (true) {
    std::vector<pollfd> events = {
        {done_fd, POLLIN}, {daemon_.fd(), POLLIN}, {listener_.get(), POLLIN}};
    const size_t first_command = events.size();
    if (awaiting_tools_.size() < kMaxCallsInFlight) {
      for (const Channel& command : silent_) events.push_back({command.fd(), POLLIN});
    }
    RETURN_IF_ERROR(Sys(TEMP_FAILURE_RETRY(poll(events.data(), events.size(), -1)), "poll"));
    if (events[0].revents != 0) return absl::OkStatus();
    if (events[1].revents != 0) RETURN_IF_ERROR(Answer());
    if (events[2].revents != 0) {
      UniqueFd accepted(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      if (accepted.valid()) silent_.emplace_back(std::move(accepted), kMaxRequestBytes);
    }
    auto command = silent_.begin();
    for (size_t i = first_command; i < events.size(); ++i, ++command) {
      if (events[i].revents == 0) continue;
      RETURN_IF_ERROR(Forward(std::move(*command), before_evidence));
      silent_.erase(command);
      break;
    }
  }
}

absl::Status CommandServer::Forward(Channel command, const std::function<void()>& before_evidence) {
  guest::FromRunner request;
  if (!command.Receive(request, After(kCommandTimeout)).ok()) return absl::OkStatus();
  if (request.has_tool_call()) {
    request.mutable_tool_call()->set_id(++last_call_id_);
    awaiting_tools_.emplace(last_call_id_, std::move(command));
  } else if (request.has_evidence()) {
    before_evidence();
    awaiting_receipts_.push_back(std::move(command));
  } else {
    return absl::OkStatus();
  }
  return daemon_.Send(request, absl::InfiniteFuture());
}

// A command that has gone needs no answer.
absl::Status CommandServer::Answer() {
  guest::ToRunner answer;
  RETURN_IF_ERROR(daemon_.Receive(answer, absl::InfiniteFuture()));
  if (answer.has_receipt() && !awaiting_receipts_.empty()) {
    awaiting_receipts_.front().Send(answer, After(kCommandTimeout)).IgnoreError();
    awaiting_receipts_.pop_front();
  } else if (const auto waiting = awaiting_tools_.extract(answer.tool_reply().id())) {
    waiting.mapped().Send(answer, After(kCommandTimeout)).IgnoreError();
  }
  return absl::OkStatus();
}

}  // namespace sandy::runner

#include "lib/mcp/stdio_transport.h"

#include <poll.h>

#include <array>
#include <mutex>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/time.h"

namespace sandy::mcp {
namespace {

constexpr int kHeartbeatCheckMs = 1000;
constexpr absl::Duration kIdleCheck = absl::Milliseconds(10);

// Returns at the end of stdin, or when `stopped` becomes readable.
absl::Status ReadMessages(Server& server, int stopped) {
  Framer framer(kMaxMessageBytes);
  std::string buffer(64 * kKiB, '\0');
  while (true) {
    std::array<pollfd, 2> fds = {
        {{.fd = stopped, .events = POLLIN}, {.fd = STDIN_FILENO, .events = POLLIN}}};
    const int timeout = server.idle() ? -1 : kHeartbeatCheckMs;
    RETURN_IF_ERROR(Sys(TEMP_FAILURE_RETRY(poll(fds.data(), fds.size(), timeout)), "poll"));
    if (fds[0].revents != 0) return absl::OkStatus();
    server.Heartbeat(absl::Now());
    if (fds[1].revents == 0) continue;

    const ssize_t count = TEMP_FAILURE_RETRY(read(STDIN_FILENO, buffer.data(), buffer.size()));
    if (count < 0 && errno == EAGAIN) continue;
    RETURN_IF_ERROR(Sys(count, "read stdin"));
    const absl::string_view bytes(buffer.data(), count);
    for (const Frame& frame : bytes.empty() ? framer.Finish() : framer.Add(bytes)) {
      server.Receive(frame);
    }
    if (bytes.empty()) return absl::OkStatus();
  }
}

}  // namespace

absl::Status ServeStdio(Service service, absl::Duration grace, const std::stop_token& stop) {
  // A pipe, so that one poll waits for both input and the end.
  ASSIGN_OR_RETURN(FdPair stopped, MakePipe());
  std::stop_source end;
  const std::stop_callback on_end(end.get_token(), [&stopped] { stopped.second.Reset(); });
  const std::stop_callback on_stop(stop, [&end] { end.request_stop(); });

  std::mutex writing;
  Server server(std::move(service), [&](const Json& message) {
    const std::string line = Serialize(message) + "\n";
    const std::lock_guard lock(writing);
    if (!WriteAll(STDOUT_FILENO, line).ok()) end.request_stop();
  });
  RETURN_IF_ERROR(ReadMessages(server, stopped.first.get()));

  const absl::Time deadline = After(grace);
  while (!server.idle() && !end.stop_requested() && absl::Now() < deadline) {
    absl::SleepFor(kIdleCheck);
  }
  return absl::OkStatus();
}

}  // namespace sandy::mcp

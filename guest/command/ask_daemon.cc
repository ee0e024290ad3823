#include <netinet/in.h>
#include <sys/socket.h>

#include <cstdlib>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "guest/command/commands.h"
#include "lib/base/channel.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/sandbox_layout.h"

namespace sandy::command {

absl::StatusOr<guest::ToRunner> AskDaemon(const guest::FromRunner& request) {
  uint32_t port = 0;
  if (!absl::SimpleAtoi(absl::NullSafeStringView(getenv(guest::kRunnerPortVariable)), &port)) {
    return absl::FailedPreconditionError(absl::StrCat(
        guest::kRunnerPortVariable, " is not set; pass it on when you clear the environment"));
  }
  ASSIGN_OR_RETURN(UniqueFd fd,
                   OwnFd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "make a socket"));
  const sockaddr_in address = {.sin_family = AF_INET,
                               .sin_port = htons(static_cast<uint16_t>(port)),
                               .sin_addr = {htonl(INADDR_LOOPBACK)}};
  RETURN_IF_ERROR(
      Sys(connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
          "reach sandy-runner"));
  const Channel runner(std::move(fd), 64 * kMiB);
  RETURN_IF_ERROR(runner.Send(request, absl::InfiniteFuture()));
  guest::ToRunner answer;
  RETURN_IF_ERROR(runner.Receive(answer, absl::InfiniteFuture()));
  return answer;
}

}  // namespace sandy::command

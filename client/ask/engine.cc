#include "client/ask/engine.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::ask {
namespace {

constexpr absl::Duration kStartTimeout = absl::Minutes(2);
constexpr absl::Duration kProbeTimeout = absl::Seconds(2);
constexpr absl::Duration kTick = absl::Milliseconds(50);
constexpr size_t kTailBytes = 1000;

// The program and its arguments, except for the host and the port.
absl::StatusOr<std::vector<std::string>> CommandOf(const config::Config& config) {
  const std::string& model = config.llm.model_path;
  if (model.empty() || access(model.c_str(), R_OK) != 0) {
    return absl::PermissionDeniedError(
        absl::StrCat(Printable(config.path), ": llm.model_path: ",
                     model.empty() ? "is missing, and provider \"local\" needs it"
                                   : "cannot read " + Quote(model)));
  }
  std::vector<std::string> command = config.llm.engine.command;
  if (command.empty()) command = {"llama-server"};
  command.insert(command.end(), {"--model", model});
  return command;
}

template <typename Address>
absl::Status Bind(int family, Address& address) {
  ASSIGN_OR_RETURN(const UniqueFd fd,
                   OwnFd(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  const int on = 1;
  RETURN_IF_ERROR(
      Sys(setsockopt(fd.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt"));
  socklen_t size = sizeof address;
  RETURN_IF_ERROR(Sys(bind(fd.get(), reinterpret_cast<sockaddr*>(&address), size), "bind"));
  return Sys(getsockname(fd.get(), reinterpret_cast<sockaddr*>(&address), &size), "getsockname");
}

// Returns `wanted` if it is free, or any free port if `wanted` is zero. If another program were
// listening there, it would be mistaken for the model's server.
absl::StatusOr<uint16_t> FreePort(bool six, uint16_t wanted) {
  sockaddr_in6 in6 = {
      .sin6_family = AF_INET6, .sin6_port = htons(wanted), .sin6_addr = in6addr_loopback};
  sockaddr_in in4 = {
      .sin_family = AF_INET, .sin_port = htons(wanted), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const absl::Status bound = six ? Bind(AF_INET6, in6) : Bind(AF_INET, in4);
  if (bound.ok()) return ntohs(six ? in6.sin6_port : in4.sin_port);
  return absl::FailedPreconditionError(
      absl::StrCat("llm.engine.port: cannot listen on ", wanted, " (", bound.message(),
                   "). For a server that is already running, use provider \"remote\""));
}

}  // namespace

absl::StatusOr<std::unique_ptr<Engine>> Engine::Start(const config::Config& config,
                                                      const std::string& key,
                                                      const std::stop_token& stop) {
  const config::Llm& llm = config.llm;
  ASSIGN_OR_RETURN(std::vector<std::string> argv, CommandOf(config));
  const bool six = llm.engine.host == "::1";
  ASSIGN_OR_RETURN(const uint16_t port, FreePort(six, llm.engine.port));
  ASSIGN_OR_RETURN(
      Endpoint endpoint,
      Endpoint::Of(absl::StrCat("http://", six ? "[::1]" : "127.0.0.1", ":", port), key,
                   /*offline=*/true));

  // env finds the program on PATH, and relative paths start where the config's others do.
  argv.insert(argv.begin(), {"/usr/bin/env", "-C", config.dir, "--"});
  argv.insert(argv.end(), {"--host", six ? "::1" : "127.0.0.1", "--port", absl::StrCat(port)});
  std::vector<std::string> variables;
  for (const auto& [name, value] : client::CurrentEnvironment()) {
    variables.push_back(absl::StrCat(name, "=", value));
  }

  ASSIGN_OR_RETURN(const UniqueFd null, Open("/dev/null", O_RDONLY));
  ASSIGN_OR_RETURN(FdPair pipe, MakePipe());
  ASSIGN_OR_RETURN(
      Process process,
      Process::Spawn(argv, variables, {null.get(), pipe.second.get(), pipe.second.get()}));
  pipe.second.Reset();
  auto engine = std::make_unique<Engine>(std::move(endpoint), std::move(process),
                                         std::move(pipe.first), stop);
  RETURN_IF_ERROR(engine->AwaitHealth(stop));
  return engine;
}

Engine::Engine(Endpoint endpoint, Process process, UniqueFd output, const std::stop_token& stop)
    : endpoint_(std::move(endpoint)),
      process_(std::move(process)),
      output_(std::move(output)),
      drainer_([this](const std::stop_token& done) { Drain(done); }),
      on_stop_(stop, [this] { Kill(); }) {}

Engine::~Engine() { Kill(); }

void Engine::Kill() const { process_.KillGroup(); }

absl::Status Engine::AwaitHealth(const std::stop_token& stop) {
  const absl::Time deadline = After(kStartTimeout);
  bool ended = false;
  while (!ended && absl::Now() < deadline) {
    const auto reply = endpoint_.Send("/health", "", kProbeTimeout, stop);
    // 503 means that it is loading. A server with no /health page is ready once it answers 404.
    if (reply.ok() && (reply->status == 200 || reply->status == 404)) return absl::OkStatus();
    ended = WaitFor(process_.pidfd(), POLLIN, After(kTick)).ok();
    if (stop.stop_requested()) return absl::CancelledError("cancelled");
  }
  return absl::FailedPreconditionError(absl::StrCat(
      "the model's server ", ended ? "ended as it started" : "was not ready in 2 minutes",
      ". Check that llama-server, or llm.engine.command, is installed and can load "
      "llm.model_path. Its last output: ",
      StopAndReadOutput()));
}

void Engine::Drain(const std::stop_token& done) {
  std::array<char, 64 * kKiB> buffer;  // All that a pipe holds.
  for (bool last = false; !last;) {
    last = done.stop_requested();
    if (!WaitFor(output_.get(), POLLIN, After(kTick)).ok()) continue;
    const ssize_t count = TEMP_FAILURE_RETRY(read(output_.get(), buffer.data(), buffer.size()));
    if (count <= 0) return;
    tail_.append(buffer.data(), count);
    if (tail_.size() > kTailBytes) tail_.erase(0, tail_.size() - kTailBytes);
  }
}

std::string Engine::StopAndReadOutput() {
  Kill();
  drainer_.request_stop();
  drainer_.join();
  return tail_.empty() ? "none" : Displayable(endpoint_.WithoutKey(tail_));
}

}  // namespace sandy::ask

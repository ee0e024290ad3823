// sandy-relay runs in a native sandbox in the place of Node, with no more rights than a script has
// there. It starts QEMU, and does on the guest's behalf what the script would have done itself:
// print, talk to sandyd, dial the gateway and use files. It alone parses what comes out of the
// guest.

#include <netinet/in.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include <absl/strings/str_cat.h>

#include "guest/microvm/mux.h"
#include "guest/microvm/relay/file_server.h"
#include "lib/base/channel.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/microvm_layout.h"
#include "lib/base/process.h"
#include "lib/base/sandbox_layout.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::vm {
namespace {

constexpr int kProgramFd = 3;
constexpr int kStatusFd = 4;
constexpr int kGuestFailedExit = 125;
constexpr size_t kMaxConsoleBytes = 1 * kKiB;
constexpr size_t kMaxQueries = 256;

// The sandbox has only loopback, so this can reach nothing but the gateway's listeners.
UniqueFd Dial(int type, uint32_t host, uint32_t port) {
  UniqueFd fd(socket(AF_INET, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  const sockaddr_in address = {.sin_family = AF_INET,
                               .sin_port = htons(static_cast<uint16_t>(port)),
                               .sin_addr = {htonl(host)}};
  if (type == SOCK_STREAM) SendAtOnce(fd.get());
  const int result = connect(fd.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address);
  return result == 0 || errno == EINPROGRESS ? std::move(fd) : UniqueFd();
}

class Relay {
 public:
  Relay(const Plan& plan, UniqueFd root, UniqueFd port, UniqueFd console, const Channel& daemon)
      : boot_(plan.boot()),
        daemon_(daemon),
        console_(std::move(console)),
        files_(Exports(std::move(root), {plan.exports().begin(), plan.exports().end()})),
        mux_(std::move(port), [this](const Frame& frame) { return Take(frame); }) {}

  // Gives the program's exit code.
  absl::StatusOr<int> Run() {
    mux_.AddStream(Mux::kStdout, UniqueFd(dup(STDOUT_FILENO)), Mux::Use::kWrite);
    mux_.AddStream(Mux::kStderr, UniqueFd(dup(STDERR_FILENO)), Mux::Use::kWrite);
    mux_.AddStream(Mux::kProgram, UniqueFd(kProgramFd), Mux::Use::kBoth);
    mux_.Watch(console_.get(), [this] {
      if (!ReadConsole()) mux_.Unwatch(console_.get());
      return absl::OkStatus();
    });
    while (!exit_code_ || mux_.HasUndeliveredOutput()) {
      const absl::Status turned = mux_.PollOnce();
      if (absl::IsAborted(turned)) return absl::AbortedError("QEMU ended: " + FinalConsoleOutput());
      RETURN_IF_ERROR(turned);
    }
    return *exit_code_;
  }

 private:
  absl::Status Take(const Frame& frame) {
    if (frame.has_hello()) return SendBoot();
    if (frame.has_status()) return Report(frame.status());
    if (frame.has_open() && frame.stream() > Mux::kProgram) {
      mux_.AddStream(frame.stream(), Dial(SOCK_STREAM, frame.open().host(), frame.open().port()),
                     Mux::Use::kBoth);
    } else if (frame.has_dns()) {
      Ask(frame.stream(), frame.dns());
    } else if (!frame.has_fuse()) {
      return absl::InternalError("the guest spoke out of turn");
    } else if (std::optional<std::string> answer = files_.Answer(frame.fuse())) {
      Frame reply;
      reply.set_fuse(*std::move(answer));
      mux_.Send(reply);
    }
    return absl::OkStatus();
  }

  absl::Status SendBoot() {
    std::array<char, 64> entropy;
    RETURN_IF_ERROR(Sys(getrandom(entropy.data(), entropy.size(), 0), "getrandom"));
    Frame frame;
    Boot& boot = *frame.mutable_boot() = std::exchange(boot_, {});
    boot.set_entropy(entropy.data(), entropy.size());
    boot.set_now_us(absl::ToUnixMicros(absl::Now()));
    mux_.Send(frame);
    return absl::OkStatus();
  }

  absl::Status Report(const Status& said) {
    if (said.has_failure()) return absl::InternalError(said.failure());
    Status status;
    if (said.has_booted() && !std::exchange(booted_, true)) {
      status.mutable_booted();
    } else if (said.has_exited() && !exit_code_) {
      exit_code_ = said.exited() & 0xFF;
      status.set_exited(*exit_code_);
      status.set_out_of_memory(said.out_of_memory());
    } else {
      return absl::InternalError("the guest spoke out of turn");
    }
    return daemon_.Send(status, absl::InfiniteFuture());
  }

  // Each DNS query has its own socket, which identifies its answer.
  void Ask(uint32_t id, const std::string& query) {
    if (queries_.size() >= kMaxQueries) DropQuery(queries_.begin()->first);
    DropQuery(id);
    UniqueFd fd = Dial(SOCK_DGRAM, INADDR_LOOPBACK, guest::kDnsPort);
    if (send(fd.get(), query.data(), query.size(), 0) < 0) return;
    mux_.Watch(fd.get(), [this, id, socket = fd.get()] {
      std::array<char, 4096> answer;
      const ssize_t size = recv(socket, answer.data(), answer.size(), 0);
      Frame frame;
      frame.set_stream(id);
      frame.set_dns(answer.data(), std::max<ssize_t>(size, 0));
      if (size > 0) mux_.Send(frame);
      DropQuery(id);
      return absl::OkStatus();
    });
    queries_[id] = std::move(fd);
  }

  void DropQuery(uint32_t id) {
    if (const auto query = queries_.extract(id)) mux_.Unwatch(query.mapped().get());
  }

  // Gives false at the end.
  bool ReadConsole() {
    std::array<char, 4096> buffer;
    const ssize_t count = read(console_.get(), buffer.data(), buffer.size());
    if (count <= 0) return false;
    console_text_.append(buffer.data(), count);
    console_text_.erase(0, console_text_.size() - std::min(console_text_.size(), kMaxConsoleBytes));
    return true;
  }

  std::string FinalConsoleOutput() {
    const absl::Time deadline = After(absl::Seconds(1));
    while (absl::Now() < deadline && WaitFor(console_.get(), POLLIN, deadline).ok() &&
           ReadConsole()) {
    }
    return Displayable(console_text_);
  }

  Boot boot_;
  const Channel& daemon_;
  const UniqueFd console_;
  std::string console_text_;
  FileServer files_;
  Mux mux_;
  std::map<uint32_t, UniqueFd> queries_;
  bool booted_ = false;
  std::optional<int> exit_code_;
};

absl::StatusOr<int> Run(const Channel& daemon) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(guest::Inside(kPlan), 16 * kMiB));
  Plan plan;
  if (!plan.ParseFromString(text) || plan.qemu().empty()) return absl::InternalError("no plan");
  ASSIGN_OR_RETURN(FdPair port, MakeSocketPair());
  ASSIGN_OR_RETURN(FdPair console, MakeSocketPair());
  const int speaker = console.second.get();
  ASSIGN_OR_RETURN(const Process qemu,
                   Process::Spawn({plan.qemu().begin(), plan.qemu().end()}, {},
                                  {STDIN_FILENO, speaker, speaker, port.second.get()}));
  port.second.Reset();
  console.second.Reset();
  ASSIGN_OR_RETURN(UniqueFd root, Open("/", O_PATH | O_DIRECTORY));
  return Relay(plan, std::move(root), std::move(port.first), std::move(console.first), daemon)
      .Run();
}

}  // namespace
}  // namespace sandy::vm

int main() {
  umask(0);  // The guest's kernel has already applied the script's umask.
  for (const int ignored : {SIGPIPE, SIGXFSZ}) std::ignore = signal(ignored, SIG_IGN);
  const sandy::Channel daemon(sandy::UniqueFd(sandy::vm::kStatusFd), 0);
  const absl::StatusOr<int> exit_code = sandy::vm::Run(daemon);
  if (exit_code.ok()) return *exit_code;

  sandy::vm::Status status;
  status.set_failure(sandy::Printable(
      sandy::Utf8Prefix(exit_code.status().message(), 2 * sandy::vm::kMaxConsoleBytes)));
  daemon.Send(status, absl::Now()).IgnoreError();
  sandy::Log("the microVM failed: " + status.failure());
  return sandy::vm::kGuestFailedExit;
}

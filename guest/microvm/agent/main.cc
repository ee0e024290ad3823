// sandy-agent is pid 1 of a microVM. It starts a jail there like any native one, and forwards that
// jail's output, channel, connections and file requests over the virtio port to sandy-relay.

#include <netinet/in.h>
#include <sys/reboot.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <termios.h>

#include <csignal>
#include <optional>

#include "guest/microvm/agent/guest_supervisor.h"
#include "guest/microvm/agent/machine.h"
#include "guest/microvm/mux.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"

namespace sandy::vm {
namespace {

constexpr size_t kMaxQueries = 256;

sockaddr* AsAddress(sockaddr_in& address) { return reinterpret_cast<sockaddr*>(&address); }

class Agent {
 public:
  explicit Agent(Machine machine)
      : fuse_(std::move(machine.fuse)),
        mux_(std::move(machine.port), [this](const Frame& frame) { return Take(frame); }) {}

  // Returns only on failure. Normally the relay ends the guest.
  absl::Status Run() {
    mux_.Watch(fuse_.get(), [this] { return ForwardFileRequest(); });
    while (true) RETURN_IF_ERROR(mux_.PollOnce());
  }

 private:
  absl::Status Take(const Frame& frame) {
    if (frame.has_boot()) return Start(frame.boot());
    // This fails if the kernel has abandoned the request.
    if (frame.has_fuse()) WriteAll(fuse_.get(), frame.fuse()).IgnoreError();
    if (!frame.has_dns()) return absl::OkStatus();
    if (auto asker = askers_.extract(frame.stream())) {
      sendto(dns_, frame.dns().data(), frame.dns().size(), 0, AsAddress(asker.mapped()),
             sizeof(sockaddr_in));
    }
    return absl::OkStatus();
  }

  absl::Status Start(const Boot& boot) {
    RETURN_IF_ERROR(SetClockAndEntropy(boot));
    ASSIGN_OR_RETURN(FdPair out, MakePipe());
    ASSIGN_OR_RETURN(FdPair err, MakePipe());
    ASSIGN_OR_RETURN(FdPair program, MakeSocketPair());
    ASSIGN_OR_RETURN(FdPair link, MakeSocketPair());
    const pid_t pid = fork();
    RETURN_IF_ERROR(Sys(pid, "fork"));
    if (pid == 0) {
      const Channel agent(std::move(link.second), 0);
      const absl::StatusOr<Status> last = SuperviseJail(
          boot, {std::move(out.second), std::move(err.second), std::move(program.second)}, agent);
      Status failed;
      failed.set_failure(Message(last.status()));
      agent.Send(last.value_or(failed), absl::InfiniteFuture()).IgnoreError();
      _exit(0);
    }
    std::ignore = signal(SIGPIPE, SIG_IGN);
    mux_.AddStream(Mux::kStdout, std::move(out.first), Mux::Use::kRead);
    mux_.AddStream(Mux::kStderr, std::move(err.first), Mux::Use::kRead);
    mux_.AddStream(Mux::kProgram, std::move(program.first), Mux::Use::kBoth);
    supervisor_.emplace(std::move(link.first), 64 * kKiB);
    mux_.Watch(supervisor_->fd(),
               [this, launch = boot.launch()] { return ReadSupervisor(launch); });
    return absl::OkStatus();
  }

  absl::Status ReadSupervisor(const guest::Launch& launch) {
    Frame frame;
    std::vector<UniqueFd> fds;
    RETURN_IF_ERROR(supervisor_->Receive(*frame.mutable_status(), absl::InfiniteFuture(), &fds));
    for (int i = 0; i < std::ssize(fds); ++i) {
      const int fd = listeners_.emplace_back(std::move(fds[i])).get();
      const bool datagram = launch.listeners(i).datagram();
      if (datagram) dns_ = fd;
      mux_.Watch(fd, [this, fd, datagram] { return datagram ? ForwardQuery() : Accept(fd); });
    }
    if (!frame.status().has_booted()) {
      mux_.Unwatch(supervisor_->fd());
      mux_.FlushProgramOutput();
    }
    mux_.Send(frame);
    return absl::OkStatus();
  }

  // The gateway knows a host by the address that was dialled.
  absl::Status Accept(int listener) {
    UniqueFd connection(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC));
    sockaddr_in address = {};
    socklen_t size = sizeof address;
    if (getsockname(connection.get(), AsAddress(address), &size) < 0) return absl::OkStatus();
    Frame frame;
    frame.set_stream(next_stream_++);
    frame.mutable_open()->set_host(ntohl(address.sin_addr.s_addr));
    frame.mutable_open()->set_port(ntohs(address.sin_port));
    mux_.Send(frame);
    SendAtOnce(connection.get());
    mux_.AddStream(frame.stream(), std::move(connection), Mux::Use::kBoth);
    return absl::OkStatus();
  }

  absl::Status ForwardQuery() {
    sockaddr_in asker = {};
    socklen_t size = sizeof asker;
    const ssize_t count = recvfrom(dns_, buffer_.data(), 4 * kKiB, 0, AsAddress(asker), &size);
    if (count <= 0) return absl::OkStatus();
    if (askers_.size() >= kMaxQueries) askers_.erase(askers_.begin());
    Frame frame;
    frame.set_stream(next_stream_++);
    frame.set_dns(buffer_.data(), count);
    askers_[frame.stream()] = asker;
    mux_.Send(frame);
    return absl::OkStatus();
  }

  absl::Status ForwardFileRequest() {
    const ssize_t count = read(fuse_.get(), buffer_.data(), buffer_.size());
    if (count < 0)
      return errno == EAGAIN || errno == ENOENT ? absl::OkStatus() : ErrnoError("FUSE");
    Frame frame;
    frame.set_fuse(buffer_.data(), count);
    mux_.Send(frame);
    return absl::OkStatus();
  }

  const UniqueFd fuse_;
  Mux mux_;
  std::optional<Channel> supervisor_;
  std::vector<UniqueFd> listeners_;
  int dns_ = -1;
  std::map<uint32_t, sockaddr_in> askers_;
  uint32_t next_stream_ = Mux::kProgram + 1;
  std::string buffer_ = std::string(256 * kKiB, '\0');
};

absl::Status Run() {
  ASSIGN_OR_RETURN(Machine machine, BringUp());
  // Send the hello while the port is still in blocking mode, so that the write waits until the
  // host's side is connected.
  Frame hello;
  hello.mutable_hello();
  RETURN_IF_ERROR(WriteAll(machine.port.get(), Channel::Frame(hello)));
  return Agent(std::move(machine)).Run();
}

}  // namespace
}  // namespace sandy::vm

int main(int argc, char** argv) {
  // Anywhere else it would mount over the root, and restart the machine.
  if (getpid() != 1 || argc != 2 || absl::string_view(argv[1]) != "sandy-guest") {
    sandy::Log("this program is for a microVM to run");
    return 1;
  }
  umask(022);
  sandy::LogIfError(sandy::vm::Run(), "cannot go on");
  tcdrain(STDERR_FILENO);      // The host shows the console's last lines as the reason.
  return reboot(RB_AUTOBOOT);  // QEMU then exits.
}

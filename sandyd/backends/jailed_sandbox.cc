#include "sandyd/backends/jailed_sandbox.h"

#include <atomic>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/sandbox_layout.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/confine/other_ports.h"

namespace sandy {
namespace {

constexpr size_t kMaxInitMessageBytes = 16 * kKiB;
constexpr size_t kMaxProgramMessageBytes = 64 * kMiB;
constexpr absl::Duration kInitTimeout = absl::Seconds(30);

jail::UserFolder Describe(const SharedFolder& shared, const char* label) {
  const UserFolder& source = shared.source;
  jail::UserFolder folder;
  folder.set_target(shared.target);
  folder.set_label(label);
  folder.set_read_only(!shared.writable);
  folder.set_is_copy(source.is_copy);
  folder.set_path(source.folder.path());
  folder.set_device(source.folder.device());
  folder.set_inode(source.folder.inode());
  folder.set_root(source.owner.root_folder());
  folder.set_uid(source.owner.uid());
  folder.set_gid(source.owner.gid());
  for (const policy::Group& group : source.owner.groups()) folder.add_groups(group.gid);
  return folder;
}

// Catching other ports is not a security measure, so a host that forbids BPF only gets a warning.
UniqueFd CatchOtherPortsOrWarn(const guest::Launch& launch,
                               const std::vector<UniqueFd>& listeners) {
  absl::StatusOr<UniqueFd> caught = CatchOtherPorts(launch, listeners);
  if (caught.ok()) return *std::move(caught);
  static std::atomic<bool> warned = false;
  if (!warned.exchange(true)) {
    LogAs(
        Severity::kWarning,
        "a connection to a granted host on the wrong port will get ECONNREFUSED, and no record: " +
            Message(caught.status()));
  }
  return UniqueFd();
}

// sandyd's ends of the pipes and sockets that a sandbox is given.
struct Ends {
  UniqueFd stdout_pipe;
  UniqueFd stderr_pipe;
  UniqueFd init;
  UniqueFd program;
};

class JailedSandbox final : public Sandbox {
 public:
  JailedSandbox(const SandboxSpec& spec, std::unique_ptr<Jail> jail, Ends ends)
      : image_(spec.image),
        package_(spec.package),
        max_output_bytes_(spec.max_output_bytes),
        shared_(spec.shared),
        jail_(std::move(jail)),
        stdout_(std::move(ends.stdout_pipe)),
        stderr_(std::move(ends.stderr_pipe)),
        init_(std::move(ends.init), kMaxInitMessageBytes),
        program_(std::move(ends.program), kMaxProgramMessageBytes) {}

  // Restores normal priority, because killed processes need CPU time to exit.
  ~JailedSandbox() override { jail_->cgroup().SetBackground(false).IgnoreError(); }

  absl::Status Launch(const guest::Launch& launch, const std::vector<int>& extra_fds) {
    guest::ToInit request;
    *request.mutable_launch() = launch;
    RETURN_IF_ERROR(AskInit(request, guest::FromInit::kReady, extra_fds, &listeners_));
    if (std::ssize(listeners_) != launch.listeners_size()) {
      return absl::UnavailableError("sandy-init passed out the wrong number of sockets");
    }
    other_ports_ = CatchOtherPortsOrWarn(launch, listeners_);
    return absl::OkStatus();
  }

  uid_t uid() const override { return jail_->uid(); }
  std::vector<UniqueFd> TakeListeners() override { return std::move(listeners_); }

  absl::Status Claim(const FileSet& scripts, const UserFolder* output) override {
    if (!scripts.empty() || output != nullptr || !shared_.empty()) {
      RETURN_IF_ERROR(Attach(scripts, output));
    }
    guest::ToInit request;
    request.mutable_claim()->set_has_output(output != nullptr);
    request.mutable_claim()->set_max_output_bytes(max_output_bytes_);
    if (output != nullptr && output->size)
      *request.mutable_claim()->mutable_output_size() = *output->size;
    for (const SharedFolder& folder : shared_) {
      if (folder.writable) request.mutable_claim()->add_writable_folders(folder.target);
    }
    return AskInit(request, guest::FromInit::kClaimed, {}, nullptr);
  }

  const Channel& program() const override { return program_; }
  int stdout_fd() const override { return stdout_.get(); }
  int stderr_fd() const override { return stderr_.get(); }
  int exit_fd() const override { return jail_->exit_fd(); }
  uint64_t MemoryBytes() const override { return jail_->cgroup().MemoryBytes(); }

  absl::Status SetBackground(bool background) override {
    return jail_->cgroup().SetBackground(background);
  }

  absl::StatusOr<guest::Digest> DigestOutput(const std::string& path,
                                             const KeepWaiting& keep_waiting) override {
    guest::ToInit request;
    request.set_digest(path);
    ASSIGN_OR_RETURN(const guest::FromInit reply,
                     AskDuringRun(request, guest::FromInit::kDigest, keep_waiting));
    return reply.digest();
  }

  absl::StatusOr<bool> Halt(const KeepWaiting& keep_waiting) override {
    guest::ToInit request;
    request.mutable_halt();
    RETURN_IF_ERROR(AskDuringRun(request, guest::FromInit::kHalted, keep_waiting).status());
    return jail_->RanOutOfMemory();
  }

  absl::StatusOr<SandboxExit> End() override {
    jail_->Kill();
    ASSIGN_OR_RETURN(const int exit_code, jail_->Wait());
    for (guest::FromInit notice; init_.Receive(notice, absl::Now()).ok();) Note(notice);
    return SandboxExit{exit_code, jail_->RanOutOfMemory(), output_full_};
  }

  std::optional<guest::OutputSize> OutputSize() const override { return output_size_; }

 private:
  void Note(const guest::FromInit& notice) {
    if (notice.has_output_full()) output_full_ = notice.output_full();
    if (notice.halted().has_output_size()) output_size_ = notice.halted().output_size();
  }

  absl::Status Attach(const FileSet& scripts, const UserFolder* output) {
    jail::Attach attach;
    attach.set_snapshot_target(guest::kScripts);
    for (const auto& [path, content] : scripts) {
      jail::File& file = *attach.add_snapshot();
      file.set_path(path);
      file.set_content(content);
    }
    if (output != nullptr) {
      *attach.add_folders() = DescribeOutput(*output);
    }
    for (const SharedFolder& folder : shared_) {
      *attach.add_folders() =
          Describe(folder, folder.writable ? "the writable folder" : "the folder");
    }
    absl::Status attached = jail_->Request(attach);
    if (absl::IsInvalidArgument(attached)) return attached;
    return WithCode(absl::StatusCode::kUnavailable,
                    Annotate(attached, "cannot attach the run's folders"));
  }

  // sandy-init shares the script's CPU limit, so there is no telling how long it may take.
  absl::StatusOr<guest::FromInit> AskDuringRun(const guest::ToInit& request,
                                               guest::FromInit::MessageCase expected,
                                               const KeepWaiting& keep_waiting) {
    init_.Send(request, After(kInitTimeout)).IgnoreError();  // The receive below then fails too.
    RETURN_IF_ERROR(AwaitReadable(init_.fd(), keep_waiting));
    guest::FromInit reply;
    RETURN_IF_ERROR(init_.Receive(reply, After(kInitTimeout)));
    Note(reply);
    if (reply.message_case() != expected) return absl::AbortedError("the sandbox is ending");
    return reply;
  }

  absl::Status AskInit(const guest::ToInit& request, guest::FromInit::MessageCase expected,
                       const std::vector<int>& given, std::vector<UniqueFd>* fds) const {
    // If sandy-init has already failed, the send fails too, and the receive below gets its reason.
    init_.Send(request, After(kInitTimeout), given).IgnoreError();
    guest::FromInit reply;
    const absl::Status received = init_.Receive(reply, After(kInitTimeout), fds);
    if (received.ok() && reply.message_case() == expected) return absl::OkStatus();
    return absl::UnavailableError(
        absl::StrCat("the sandbox failed its own check, so nothing ran: ",
                     received.ok() ? Printable(reply.failure()) : Message(received),
                     ". An operator should look at sandyd's log and the grant's limits"));
  }

  const std::shared_ptr<const Image> image_;
  const std::shared_ptr<const std::string> package_;
  const uint64_t max_output_bytes_;
  const std::vector<SharedFolder> shared_;
  const std::unique_ptr<Jail> jail_;
  const UniqueFd stdout_;
  const UniqueFd stderr_;
  const Channel init_;
  const Channel program_;
  std::vector<UniqueFd> listeners_;
  UniqueFd other_ports_;
  std::optional<std::string> output_full_;
  std::optional<guest::OutputSize> output_size_;
};

absl::StatusOr<Ends> PlanDescriptors(JailPlan& plan) {
  const uid_t uid = plan.spec().id();
  Ends ends;
  for (UniqueFd* end : {&ends.stdout_pipe, &ends.stderr_pipe}) {
    ASSIGN_OR_RETURN(FdPair pipe, MakePipe());
    RETURN_IF_ERROR(Sys(fcntl(pipe.first.get(), F_SETFL, O_NONBLOCK), "fcntl"));
    RETURN_IF_ERROR(Sys(fchown(pipe.second.get(), uid, uid), "fchown"));  // For /dev/stdout.
    *end = std::move(pipe.first);
    plan.PassFd(std::move(pipe.second));
  }
  for (UniqueFd* end : {&ends.init, &ends.program}) {
    ASSIGN_OR_RETURN(FdPair sockets, MakeSocketPair());
    *end = std::move(sockets.first);
    plan.PassFd(std::move(sockets.second));
  }
  return ends;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Sandbox>> LaunchSandbox(const SandboxSpec& spec, JailPlan plan,
                                                       const JailStarter& start,
                                                       const guest::Launch& launch,
                                                       const std::vector<int>& extra_fds) {
  ASSIGN_OR_RETURN(Ends ends, PlanDescriptors(plan));
  ASSIGN_OR_RETURN(std::unique_ptr<Jail> jail, start(std::move(plan)));
  auto sandbox = std::make_unique<JailedSandbox>(spec, std::move(jail), std::move(ends));
  RETURN_IF_ERROR(sandbox->Launch(launch, extra_fds));
  return sandbox;
}

jail::UserFolder DescribeOutput(const UserFolder& output) {
  return Describe({guest::kOutput, output, true}, "the output folder");
}

}  // namespace sandy

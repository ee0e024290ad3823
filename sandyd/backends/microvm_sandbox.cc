#include "sandyd/backends/microvm_sandbox.h"

#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "sandy/internal/vm.pb.h"

namespace sandy {
namespace {

// sandy-relay stands in for the program, so the outer sandbox does nearly everything.
class MicroVmSandbox final : public Sandbox {
 public:
  MicroVmSandbox(std::unique_ptr<Sandbox> outer, Channel relay, bool starts_programs)
      : outer_(std::move(outer)), relay_(std::move(relay)), starts_programs_(starts_programs) {}

  uid_t uid() const override { return outer_->uid(); }
  std::vector<UniqueFd> TakeListeners() override { return outer_->TakeListeners(); }
  absl::Status Claim(const FileSet& scripts, const UserFolder* output) override {
    return outer_->Claim(scripts, output);
  }
  const Channel& program() const override { return outer_->program(); }
  int stdout_fd() const override { return outer_->stdout_fd(); }
  int stderr_fd() const override { return outer_->stderr_fd(); }
  int exit_fd() const override { return outer_->exit_fd(); }
  uint64_t MemoryBytes() const override { return outer_->MemoryBytes(); }
  absl::Status SetBackground(bool background) override { return outer_->SetBackground(background); }
  absl::StatusOr<guest::Digest> DigestOutput(const std::string& path,
                                             const KeepWaiting& keep_waiting) override {
    return outer_->DigestOutput(path, keep_waiting);
  }
  std::optional<guest::OutputSize> OutputSize() const override { return outer_->OutputSize(); }

  // Only the guest knows what its kernel killed, and says so when its program has ended.
  // sandy-relay ends then too, and End reads both. A program of one process cannot outlive such a
  // kill.
  absl::StatusOr<bool> Halt(const KeepWaiting& keep_waiting) override {
    if (!starts_programs_) return outer_->Halt(keep_waiting);
    RETURN_IF_ERROR(AwaitReadable(exit_fd(), keep_waiting));
    return absl::AbortedError("the sandbox has ended");
  }

  absl::StatusOr<SandboxExit> End() override {
    ASSIGN_OR_RETURN(SandboxExit exit, outer_->End());
    vm::Status last;
    if (relay_.Receive(last, absl::Now()).ok() && last.has_exited()) {
      exit.exit_code = last.exited() & 0xFF;
      exit.out_of_memory |= last.out_of_memory();
    }
    return exit;
  }

 private:
  const std::unique_ptr<Sandbox> outer_;
  const Channel relay_;
  const bool starts_programs_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Sandbox>> AwaitGuest(const SandboxSpec& spec,
                                                    std::unique_ptr<Sandbox> outer, UniqueFd status,
                                                    absl::Duration patience) {
  Channel relay(std::move(status), 16 * kKiB);
  vm::Status first;
  RETURN_IF_ERROR(relay.Receive(first, After(patience)));
  if (!first.has_booted()) return absl::UnavailableError(Printable(first.failure()));
  return std::make_unique<MicroVmSandbox>(std::move(outer), std::move(relay), spec.host_programs);
}

}  // namespace sandy

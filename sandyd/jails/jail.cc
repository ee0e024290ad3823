#include "sandyd/jails/jail.h"

#include <poll.h>
#include <sys/socket.h>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy {
namespace {

constexpr size_t kMaxReportBytes = 64 * kKiB;
constexpr absl::Duration kHelperTimeout = absl::Seconds(30);

absl::Status NoBoundary(const absl::Status& cause) {
  return absl::UnavailableError(absl::StrCat(
      "cannot build a sandbox: ", cause.message(),
      ". sandyd needs Linux 5.12 or later, root's full capabilities, and the memory, cpu and pids "
      "cgroup controllers (Delegate=yes under systemd); a container must be privileged"));
}

// Returns a pipe with no writer, to use as stdin, so that a jail holds no host file open.
absl::StatusOr<UniqueFd> EmptyInput() {
  ASSIGN_OR_RETURN(FdPair pipe, MakePipe());
  return std::move(pipe.first);
}

absl::StatusOr<jail::Report> ReceiveReport(const Channel& channel) {
  jail::Report report;
  RETURN_IF_ERROR(Annotate(channel.Receive(report, After(kHelperTimeout)), "the jail's helper"));
  if (!report.has_failure()) return report;
  const bool callers_fault =
      report.failure().code() == static_cast<int>(absl::StatusCode::kInvalidArgument);
  return absl::Status(
      callers_fault ? absl::StatusCode::kInvalidArgument : absl::StatusCode::kUnavailable,
      Printable(report.failure().message()));
}

}  // namespace

absl::StatusOr<Helper> Helper::Spawn(const std::vector<std::string>& argv) {
  ASSIGN_OR_RETURN(const UniqueFd empty, EmptyInput());
  ASSIGN_OR_RETURN(FdPair link, MakeSocketPair());
  ASSIGN_OR_RETURN(
      Process process,
      Process::Spawn(argv, {}, {empty.get(), STDERR_FILENO, STDERR_FILENO, link.second.get()}));
  return Helper{std::move(process), Channel(std::move(link.first), kMaxReportBytes)};
}

jail::Limits ToMessage(const ResourceLimits& limits) {
  jail::Limits message;
  message.set_memory_bytes(limits.memory_bytes);
  message.set_cpu_percent(limits.cpu_percent);
  message.set_pids(limits.pids);
  return message;
}

Jail::Jail(UidPool::Lease uid, Placement cgroup, Helper monitor)
    : uid_(std::move(uid)), cgroup_(std::move(cgroup)), monitor_(std::move(monitor)) {}

// The helper gets time to reap the jail, or to remove its container.
Jail::~Jail() {
  Kill();
  WaitFor(monitor_.process.pidfd(), POLLIN, After(kHelperTimeout / 3)).IgnoreError();
}

absl::Status Jail::Request(const google::protobuf::MessageLite& request,
                           const std::vector<int>& fds) {
  RETURN_IF_ERROR(
      Annotate(monitor_.channel.Send(request, After(kHelperTimeout), fds), "the jail's helper"));
  ASSIGN_OR_RETURN(const jail::Report report, ReceiveReport(monitor_.channel));
  if (!report.has_exited()) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("the jail ended with status ", report.exited()));
}

void Jail::Kill() const { shutdown(monitor_.channel.fd(), SHUT_WR); }

absl::StatusOr<int> Jail::Wait() {
  ASSIGN_OR_RETURN(const jail::Report report, ReceiveReport(monitor_.channel));
  if (!report.has_exited()) return absl::InternalError("the jail's helper answered out of turn");
  return report.exited();
}

absl::StatusOr<std::unique_ptr<Jail>> StartJail(const std::string& program, UidPool::Lease uid,
                                                Placement cgroup, JailPlan plan) {
  plan.spec().set_id(*uid);
  ASSIGN_OR_RETURN(UniqueFd input, EmptyInput());
  plan.spec().set_program_fd(STDIN_FILENO, plan.Hold(std::move(input)));
  ASSIGN_OR_RETURN(Helper monitor, Helper::Spawn({program}));
  auto jail = std::make_unique<Jail>(std::move(uid), std::move(cgroup), std::move(monitor));
  RETURN_IF_ERROR(jail->Request(plan.spec(), plan.RawFds()));
  return jail;
}

absl::StatusOr<std::unique_ptr<Jailer>> Jailer::Create(std::string spawn_path,
                                                       const std::string& instance) {
  ASSIGN_OR_RETURN(std::unique_ptr<UidPool> uids, UidPool::Reserve());
  return std::make_unique<Jailer>(std::move(spawn_path), std::move(uids),
                                  UserCgroups::Create("sandy-" + instance));
}

Jailer::Jailer(std::string spawn_path, std::unique_ptr<UidPool> uids,
               absl::StatusOr<std::unique_ptr<UserCgroups>> shares)
    : spawn_path_(std::move(spawn_path)),
      uids_(std::move(uids)),
      user_cgroups_(std::move(shares)) {}

absl::StatusOr<std::unique_ptr<Jail>> Jailer::Start(UidPool::Lease uid, JailPlan plan,
                                                    const ResourceLimits& limits,
                                                    const std::optional<QuotaOwner>& quota_owner) {
  absl::StatusOr<std::unique_ptr<Jail>> jail =
      TryStart(std::move(uid), std::move(plan), limits, quota_owner);
  if (!jail.ok()) return NoBoundary(jail.status());
  return jail;
}

absl::StatusOr<std::unique_ptr<Jail>> Jailer::TryStart(
    UidPool::Lease uid, JailPlan plan, const ResourceLimits& limits,
    const std::optional<QuotaOwner>& quota_owner) {
  ASSIGN_OR_RETURN(Placement cgroup, CreateCgroup(*uid, plan, limits, quota_owner));
  return StartJail(spawn_path_, std::move(uid), std::move(cgroup), std::move(plan));
}

absl::StatusOr<Placement> Jailer::CreateCgroup(uid_t uid, JailPlan& plan,
                                               const ResourceLimits& limits,
                                               const std::optional<QuotaOwner>& quota_owner) {
  RETURN_IF_ERROR(user_cgroups_.status());
  Placement cgroup;
  ASSIGN_OR_RETURN(cgroup.parent, (*user_cgroups_)->ParentFor(quota_owner));
  ASSIGN_OR_RETURN(cgroup.own, cgroup.parent->CreateChild(std::to_string(uid), limits));
  ASSIGN_OR_RETURN(std::vector<UniqueFd> joins, cgroup.own->OpenForJoining());
  for (UniqueFd& fd : joins) plan.spec().add_cgroup_procs_fd(plan.Hold(std::move(fd)));
  return cgroup;
}

void Jailer::LimitUser(const QuotaOwner& quota_owner) {
  if (user_cgroups_.ok()) (*user_cgroups_)->LimitUser(quota_owner);
}

absl::Status Jailer::LimitHost(const v1::HostLimits& limits) {
  return user_cgroups_.ok() ? (*user_cgroups_)->LimitHost(limits)
                            : absl::OkStatus();  // No jail can start.
}

uint64_t Jailer::MemoryBytes() const {
  return user_cgroups_.ok() ? (*user_cgroups_)->root().MemoryBytes() : 0;
}

absl::StatusOr<std::string> Jailer::WhyNotMountable(const jail::UserFolder& folder) {
  ASSIGN_OR_RETURN(const UidPool::Lease uid, AcquireUid());
  jail::JailSpec spec;
  spec.set_id(*uid);
  *spec.mutable_probe() = folder;
  ASSIGN_OR_RETURN(const Helper helper, Helper::Spawn({spawn_path_}));
  RETURN_IF_ERROR(helper.channel.Send(spec, After(kHelperTimeout)));
  return Message(ReceiveReport(helper.channel).status());
}

absl::StatusOr<std::string> Jailer::Describe() const {
  if (!user_cgroups_.ok()) return NoBoundary(user_cgroups_.status());
  return absl::StrCat("namespaces, seccomp and cgroup v", (*user_cgroups_)->root().version());
}

}  // namespace sandy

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
constexpr absl::Duration kPatience = absl::Seconds(30);

absl::Status NoBoundary(const absl::Status& cause) {
  return absl::UnavailableError(absl::StrCat(
      "cannot build a sandbox: ", cause.message(),
      ". sandyd needs Linux 5.12 or later, root's full capabilities, and the memory, cpu and pids "
      "cgroup controllers (Delegate=yes under systemd); a container must be privileged"));
}

absl::StatusOr<jail::Report> ReceiveReport(const Channel& channel) {
  jail::Report report;
  RETURN_IF_ERROR(Annotate(channel.Receive(report, After(kPatience)), "sandy-spawn"));
  if (!report.has_failure()) return report;
  const bool callers_fault =
      report.failure().code() == static_cast<int>(absl::StatusCode::kInvalidArgument);
  return absl::Status(
      callers_fault ? absl::StatusCode::kInvalidArgument : absl::StatusCode::kUnavailable,
      Printable(report.failure().message()));
}

}  // namespace

Jail::Jail(UidPool::Lease uid, std::unique_ptr<Cgroup> cgroup, Process monitor, Channel channel)
    : uid_(std::move(uid)),
      cgroup_(std::move(cgroup)),
      monitor_(std::move(monitor)),
      channel_(std::move(channel)) {}

// sandy-spawn gets a moment to reap the jail, which would otherwise be left to the host's init.
Jail::~Jail() {
  Kill();
  WaitFor(monitor_.pidfd(), POLLIN, After(absl::Seconds(5))).IgnoreError();
}

absl::Status Jail::Request(const google::protobuf::MessageLite& request,
                           const std::vector<int>& fds) {
  RETURN_IF_ERROR(Annotate(channel_.Send(request, After(kPatience), fds), "sandy-spawn"));
  ASSIGN_OR_RETURN(const jail::Report report, ReceiveReport(channel_));
  if (!report.has_exited()) return absl::OkStatus();
  return absl::UnavailableError(absl::StrCat("the jail ended with status ", report.exited()));
}

void Jail::Kill() const { shutdown(channel_.fd(), SHUT_WR); }

absl::StatusOr<int> Jail::Wait() {
  ASSIGN_OR_RETURN(const jail::Report report, ReceiveReport(channel_));
  if (!report.has_exited()) return absl::InternalError("sandy-spawn answered out of turn");
  return report.exited();
}

absl::StatusOr<std::unique_ptr<Jailer>> Jailer::Create(std::string spawn_path,
                                                       const std::string& instance) {
  ASSIGN_OR_RETURN(std::unique_ptr<UidPool> uids, UidPool::Reserve());
  return std::make_unique<Jailer>(std::move(spawn_path), std::move(uids),
                                  Cgroup::CreateRoot("sandy-" + instance));
}

Jailer::Jailer(std::string spawn_path, std::unique_ptr<UidPool> uids,
               absl::StatusOr<std::unique_ptr<Cgroup>> root)
    : spawn_path_(std::move(spawn_path)), uids_(std::move(uids)), root_(std::move(root)) {}

absl::StatusOr<std::unique_ptr<Jail>> Jailer::Start(UidPool::Lease uid, JailPlan plan,
                                                    const ResourceLimits& limits) {
  absl::StatusOr<std::unique_ptr<Jail>> jail = TryStart(std::move(uid), std::move(plan), limits);
  if (!jail.ok()) return NoBoundary(jail.status());
  return jail;
}

absl::StatusOr<std::unique_ptr<Jail>> Jailer::TryStart(UidPool::Lease uid, JailPlan plan,
                                                       const ResourceLimits& limits) {
  RETURN_IF_ERROR(root_.status());
  ASSIGN_OR_RETURN(std::unique_ptr<Cgroup> cgroup,
                   (*root_)->CreateChild(std::to_string(*uid), limits));
  ASSIGN_OR_RETURN(std::vector<UniqueFd> joins, cgroup->OpenForJoining());
  for (UniqueFd& fd : joins) plan.spec().add_cgroup_procs_fd(plan.Hold(std::move(fd)));
  plan.spec().set_id(*uid);

  // A pipe that nobody writes to, so that the jail holds no file of the host's.
  ASSIGN_OR_RETURN(FdPair input, MakePipe());
  input.second.Reset();
  const int empty = input.first.get();
  plan.spec().set_program_fd(STDIN_FILENO, plan.Hold(std::move(input.first)));

  ASSIGN_OR_RETURN(FdPair link, MakeSocketPair());
  ASSIGN_OR_RETURN(
      Process monitor,
      Process::Spawn({spawn_path_}, {}, {empty, STDERR_FILENO, STDERR_FILENO, link.second.get()}));
  link.second.Reset();
  auto jail = std::make_unique<Jail>(std::move(uid), std::move(cgroup), std::move(monitor),
                                     Channel(std::move(link.first), kMaxReportBytes));
  RETURN_IF_ERROR(jail->Request(plan.spec(), plan.RawFds()));
  return jail;
}

absl::StatusOr<std::string> Jailer::Describe() const {
  if (!root_.ok()) return NoBoundary(root_.status());
  return absl::StrCat("namespaces, seccomp and cgroup v", (*root_)->version());
}

}  // namespace sandy

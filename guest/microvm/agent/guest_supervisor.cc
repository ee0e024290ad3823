#include "guest/microvm/agent/guest_supervisor.h"

#include <limits>

#include "lib/base/limits.h"
#include "lib/confine/cgroup.h"
#include "lib/confine/confine.h"
#include "lib/confine/other_ports.h"

namespace sandy::vm {
namespace {

absl::StatusOr<Process> StartJail(const Boot& boot, const Cgroup& cgroup, ProgramFds program,
                                  UniqueFd init) {
  jail::JailSpec spec = boot.jail();
  std::vector<UniqueFd> fds;
  const auto hold = [&fds](UniqueFd fd) {
    fds.push_back(std::move(fd));
    return fds.size() - 1;
  };
  ASSIGN_OR_RETURN(FdPair input, MakePipe());
  input.second.Reset();
  spec.clear_program_fd();
  for (UniqueFd* fd :
       {&input.first, &program.stdout_pipe, &program.stderr_pipe, &init, &program.channel}) {
    RETURN_IF_ERROR(Sys(fchown(fd->get(), spec.id(), spec.id()), "fchown"));  // For /dev/stdout.
    spec.add_program_fd(hold(std::move(*fd)));
  }
  for (int i = 0; i < spec.mounts_size(); ++i) {
    if (boot.sources(i).empty()) continue;
    ASSIGN_OR_RETURN(UniqueFd source, Open(boot.sources(i), O_PATH));
    spec.mutable_mounts(i)->set_source_fd(hold(std::move(source)));
  }
  ASSIGN_OR_RETURN(std::vector<UniqueFd> joins, cgroup.OpenForJoining());
  for (UniqueFd& fd : joins) spec.add_cgroup_procs_fd(hold(std::move(fd)));
  return spawn::StartConfined(spec, fds);
}

absl::Status Ask(const Channel& init, const guest::ToInit& request, std::vector<UniqueFd>* fds) {
  init.Send(request, absl::InfiniteFuture()).IgnoreError();  // On failure, the reply says why.
  guest::FromInit reply;
  RETURN_IF_ERROR(init.Receive(reply, absl::InfiniteFuture(), fds));
  return reply.has_failure() ? absl::InternalError(reply.failure()) : absl::OkStatus();
}

}  // namespace

absl::StatusOr<Status> SuperviseJail(const Boot& boot, ProgramFds program, const Channel& agent) {
  const jail::Limits& limits = boot.limits();
  ASSIGN_OR_RETURN(const std::unique_ptr<Cgroup> root, Cgroup::CreateRoot("sandy"));
  ASSIGN_OR_RETURN(
      const std::unique_ptr<Cgroup> cgroup,
      root->CreateChild("jail", {limits.memory_bytes(), limits.cpu_percent(), limits.pids()}));
  ASSIGN_OR_RETURN(FdPair link, MakeSocketPair());
  ASSIGN_OR_RETURN(const Process jail,
                   StartJail(boot, *cgroup, std::move(program), std::move(link.second)));
  const Channel init(std::move(link.first), 16 * kKiB);

  guest::ToInit request;
  *request.mutable_launch() = boot.launch();
  std::vector<UniqueFd> listeners;
  RETURN_IF_ERROR(Ask(init, request, &listeners));
  // If the guest's kernel has no BPF, this fails, and the kernel refuses connections to other
  // ports.
  const absl::StatusOr<UniqueFd> other_ports = CatchOtherPorts(boot.launch(), listeners);
  // The real claim is made on the host, where the folders are attached and their size is watched.
  request.mutable_claim()->set_max_output_bytes(std::numeric_limits<int64_t>::max());
  RETURN_IF_ERROR(Ask(init, request, nullptr));

  Status status;
  status.mutable_booted();
  RETURN_IF_ERROR(agent.Send(status, absl::InfiniteFuture(), RawFds(listeners)));
  ASSIGN_OR_RETURN(const int exit_code, jail.Wait());
  status.set_exited(exit_code);
  status.set_out_of_memory(cgroup->RanOutOfMemory());
  return status;
}

}  // namespace sandy::vm

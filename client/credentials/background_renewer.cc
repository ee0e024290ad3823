#include "client/credentials/background_renewer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "client/common/process.h"
#include "client/credentials/aws_access.h"
#include "client/credentials/cluster_access.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/process.h"
#include "lib/base/time.h"

namespace sandy::client {
namespace {

// The arguments are this, the run's id, sandyd's socket and the IMDS port. The request is on stdin.
constexpr absl::string_view kFlag = "--renew-credentials-of";
constexpr int kArgumentCount = 5;
constexpr size_t kMaxRequestBytes = 16 * kMiB;
constexpr absl::Duration kReattachPause = absl::Seconds(1);

absl::StatusOr<std::vector<CredentialSource>> ReadSources(uint16_t imds_port) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadAll(STDIN_FILENO, kMaxRequestBytes));
  RETURN_IF_ERROR(Sys(ftruncate(STDIN_FILENO, 0), "empty the request's file"));
  v1::StartRunRequest request;
  if (!request.ParseFromString(bytes)) return absl::InvalidArgumentError("a malformed request");
  const Environment environment = CurrentEnvironment();
  std::vector<CredentialSource> sources = AwsSources(request, imds_port, environment);
  for (const v1::KubernetesCluster& cluster : request.kubernetes()) {
    sources.push_back(ClusterSource(cluster, environment));
  }
  return sources;
}

// Returns when the run has ended, or sandyd no longer knows it.
void RenewUntilEnd(const Daemon& daemon, const std::string& run_id,
                   const std::vector<CredentialSource>& sources) {
  std::optional<Renewer> renewer;
  const auto listen = [&](const v1::RunEvent& event) {
    if (event.has_accepted() && !renewer) {
      renewer.emplace(SourcesToRenew(sources, event.accepted()), SenderFor(daemon, run_id));
    }
    if (event.has_wanted() && renewer) renewer->Want(event.wanted());
  };
  while (absl::IsResourceExhausted(
      daemon.AttachRun(run_id, absl::InfiniteDuration(), listen, /*hang_up=*/{}))) {
    absl::SleepFor(kReattachPause);
  }
}

}  // namespace

absl::Status StartBackgroundRenewer(const Daemon& daemon, const std::string& run_id,
                                    const v1::StartRunRequest& request, uint16_t imds_port) {
  v1::StartRunRequest access;
  *access.mutable_profiles() = request.profiles();
  *access.mutable_mentioned_profiles() = request.mentioned_profiles();
  *access.mutable_aws_environment() = request.aws_environment();
  *access.mutable_kubernetes() = request.kubernetes();
  ASSIGN_OR_RETURN(const UniqueFd input, OwnFd(memfd_create("run", MFD_CLOEXEC), "memfd_create"));
  RETURN_IF_ERROR(WriteAll(input.get(), access.SerializeAsString()));
  RETURN_IF_ERROR(Sys(lseek(input.get(), 0, SEEK_SET), "lseek"));
  ASSIGN_OR_RETURN(const UniqueFd null, Open("/dev/null", O_WRONLY));
  std::vector<std::string> variables;
  for (const auto& [name, value] : CurrentEnvironment()) {
    variables.push_back(absl::StrCat(name, "=", value));
  }
  ASSIGN_OR_RETURN(const Process process,
                   Process::Spawn({"/proc/self/exe", std::string(kFlag), run_id,
                                   daemon.socket_path(), absl::StrCat(imds_port)},
                                  variables, {input.get(), null.get(), null.get()}));
  ASSIGN_OR_RETURN(const int exit_code, process.Wait());
  if (exit_code == 0) return absl::OkStatus();
  return absl::AbortedError(absl::StrCat("the process for that exited with ", exit_code));
}

std::optional<int> RunIfBackgroundRenewer(int argc, char** argv) {
  uint32_t imds_port = 0;
  if (argc != kArgumentCount || argv[1] != kFlag || !absl::SimpleAtoi(argv[4], &imds_port)) {
    return std::nullopt;
  }
  if (!PrepareProcess().ok()) return 1;
  const auto sources = ReadSources(static_cast<uint16_t>(imds_port));
  // There is no other thread yet. The parent's exit tells the client that all is set.
  if (!sources.ok() || daemon(/*nochdir=*/1, /*noclose=*/0) != 0) return 1;
  RenewUntilEnd(Daemon(argv[3]), argv[2], *sources);
  return 0;
}

}  // namespace sandy::client

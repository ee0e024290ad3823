#include "lib/client/access.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/names.h"
#include "lib/base/text.h"
#include "lib/client/aws_profile.h"
#include "lib/client/imds.h"
#include "lib/client/kube_credentials.h"
#include "lib/client/list_names.h"

namespace sandy::client {
namespace {

constexpr size_t kMaxProfiles = 64;
constexpr size_t kParallelHelpers = 8;
constexpr absl::Duration kTokenFileInterval = absl::Seconds(1);
constexpr size_t kMaxAbsenceBytes = 1000;

// Without repeats. The first serves SDK clients that name no profile, which to the SDK is the same
// as naming "default".
absl::StatusOr<std::vector<std::string>> ProfileNames(const RunOptions& options) {
  if (options.imds_port != 0 && !options.profiles.empty()) {
    return absl::InvalidArgumentError("give a profile or an IMDS port, and not both");
  }
  std::vector<std::string> names;
  for (const std::string& name : options.profiles) {
    RETURN_IF_ERROR(ProfileName::Parse(name).status());
    if (std::ranges::count(names, name) > 0) continue;
    names.insert(name == "default" ? names.begin() : names.end(), name);
    if (names.size() > kMaxProfiles) {
      return absl::OutOfRangeError(
          absl::StrCat("a run takes at most ", kMaxProfiles, " profiles; use several runs"));
    }
  }
  return names;
}

CredentialSource ImdsSource(uint16_t port) {
  const auto read = [port](const std::stop_token& stop) -> absl::StatusOr<Renewal> {
    Renewal renewal;
    ASSIGN_OR_RETURN(*renewal.mutable_credentials(), ReadImdsCredentials(port, stop));
    return renewal;
  };
  return {.name = "the AWS credentials", .read = read};
}

CredentialSource ProfileSource(const std::string& name, const AwsProfileSettings& settings,
                               const Environment& environment) {
  const auto read = [=](const std::stop_token& stop) -> absl::StatusOr<Renewal> {
    Renewal renewal;
    ASSIGN_OR_RETURN(*renewal.add_profiles(), ResolveProfile(name, settings, environment, stop));
    return renewal;
  };
  return {.name = "the credentials of the profile " + Quote(name), .read = read};
}

// Reads each source for the first time, a few at once. The first failure stops the rest.
absl::Status ReadFirst(std::vector<CredentialSource>& sources, const std::stop_token& cancel) {
  std::stop_source stop;
  const std::stop_callback on_cancel(cancel, [&stop] { stop.request_stop(); });
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  absl::Status failure;
  const auto work = [&] {
    for (size_t i = next++; i < sources.size() && !stop.stop_requested(); i = next++) {
      absl::StatusOr<Renewal> first = sources[i].read(stop.get_token());
      if (first.ok()) {
        sources[i].first = *std::move(first);
        continue;
      }
      const std::lock_guard lock(mutex);
      failure.Update(first.status());
      stop.request_stop();
    }
  };
  std::vector<std::jthread> workers(std::min(sources.size(), kParallelHelpers));
  for (std::jthread& worker : workers) worker = std::jthread(work);
  workers.clear();
  return cancel.stop_requested() ? absl::CancelledError() : failure;
}

absl::Status AddAws(const RunOptions& options, const Environment& environment, Access& access,
                    v1::StartRunRequest& request) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ProfileNames(options));
  ASSIGN_OR_RETURN(const AwsConfig config,
                   names.empty() ? AwsConfig() : LoadAwsConfig(environment));
  std::vector<CredentialSource> sources;
  if (options.imds_port != 0) sources.push_back(ImdsSource(options.imds_port));
  for (const std::string& name : names) {
    if (const auto own = config.profiles.find(name); own != config.profiles.end()) {
      sources.push_back(ProfileSource(name, own->second, environment));
    } else {
      access.own_profiles =
          absl::StrCat("Your own profiles, in ", Printable(config.config_path), " and ",
                       Printable(config.credentials_path), ": ", ListNames(config.profiles));
    }
  }
  RETURN_IF_ERROR(ReadFirst(sources, options.cancel));

  auto source = sources.begin();
  if (options.imds_port != 0) *request.mutable_credentials() = source->first.credentials();
  for (const std::string& name : names) {
    v1::AwsProfile& profile = *request.add_profiles();
    profile.set_name(name);
    if (config.profiles.contains(name)) profile = (source++)->first.profiles(0);
  }
  access.sources.insert(access.sources.end(), sources.begin(), sources.end());
  return absl::OkStatus();
}

Renewal ToRenewal(const v1::KubernetesCluster& cluster) {
  Renewal renewal;
  *renewal.mutable_kubernetes() = cluster.credentials();
  return renewal;
}

absl::Status AddCluster(const Daemon& daemon, const RunOptions& options,
                        const Environment& environment, Access& access,
                        v1::StartRunRequest& request) {
  ASSIGN_OR_RETURN(const KubeContext context, LoadKubeContext(environment, options.kube_context));
  // Asked first, so that no plugin runs, or starts a login, for a cluster that would be refused.
  v1::ExplainRequest question;
  question.set_kubernetes_server(context.cluster.server);
  ASSIGN_OR_RETURN(const v1::Explanation answer, daemon.Explain(question));
  if (!answer.allowed()) {
    return absl::PermissionDeniedError(absl::StrCat("cannot use the Kubernetes context ",
                                                    Quote(context.name), ": ", answer.reason()));
  }
  ASSIGN_OR_RETURN(*request.mutable_kubernetes(),
                   ResolveCluster(context, environment, options.cancel));

  const auto read = [context, environment](const std::stop_token& stop) -> absl::StatusOr<Renewal> {
    ASSIGN_OR_RETURN(const auto cluster, ResolveCluster(context, environment, stop));
    return ToRenewal(cluster);
  };
  access.sources.push_back({.name = "the Kubernetes credentials",
                            .first = ToRenewal(request.kubernetes()),
                            .read = read});
  if (!context.user.token_file.empty()) access.sources.back().reread_every = kTokenFileInterval;
  return absl::OkStatus();
}

bool MentionsKubernetes(const Snapshot& snapshot) {
  return std::ranges::any_of(snapshot.files, [](const auto& file) {
    return absl::StrContains(absl::AsciiStrToLower(file.second), "kube");
  });
}

absl::StatusOr<Access> Gather(const Daemon& daemon, const RunOptions& options,
                              const Snapshot& snapshot, v1::StartRunRequest& request) {
  const Environment environment = CurrentEnvironment();
  Access access;
  RETURN_IF_ERROR(AddAws(options, environment, access, request));
  if (!options.kube_context.empty()) {
    RETURN_IF_ERROR(AddCluster(daemon, options, environment, access, request));
    return access;
  }
  const absl::Status added =
      MentionsKubernetes(snapshot)
          ? AddCluster(daemon, options, environment, access, request)
          : absl::NotFoundError("no context was named; give kubeContext or --kube-context");
  if (!added.ok()) DropCluster(added, access, request);
  return access;
}

}  // namespace

absl::StatusOr<Access> AddAccess(const Daemon& daemon, const RunOptions& options,
                                 const Snapshot& snapshot, v1::StartRunRequest& request) {
  absl::StatusOr<Access> access = Gather(daemon, options, snapshot, request);
  if (options.cancel.stop_requested()) return absl::CancelledError("nothing ran");
  return access;
}

void DropCluster(const absl::Status& reason, Access& access, v1::StartRunRequest& request) {
  std::erase_if(access.sources,
                [](const CredentialSource& source) { return source.first.has_kubernetes(); });
  request.clear_kubernetes();
  const std::string text = ToValidUtf8(reason.message());
  request.set_kubernetes_absence(std::string(Utf8Prefix(text, kMaxAbsenceBytes)));
}

}  // namespace sandy::client

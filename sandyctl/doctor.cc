#include <grp.h>
#include <linux/landlock.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <climits>
#include <filesystem>
#include <future>
#include <memory>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "client/common/list_names.h"
#include "client/credentials/access.h"
#include "client/credentials/access_cache.h"
#include "client/credentials/aws_config.h"
#include "client/credentials/kubeconfig.h"
#include "client/views/image.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "proto/damage.h"
#include "sandyctl/aws_addresses.h"
#include "sandyctl/commands.h"
#include "sandyctl/diagnosis.h"
#include "sandyctl/foreground_run.h"
#include "sandyctl/format.h"
#include "sandyctl/print.h"
#include "sandyctl/sandbox_findings.h"

namespace sandy::ctl {
namespace {

using Level = Finding::Level;
using Findings = std::vector<Finding>;

constexpr std::array kLevelNames = {"ok", "warning", "FAILED", "skipped"};
constexpr std::array kLevelKeys = {"ok", "warning", "failed", "skipped"};

struct DoctorFlags {
  AwsFlags aws;
  std::vector<std::string> kube_contexts;
};

std::string Peek(const char* path) { return ReadFile(path, 1 * kMiB).value_or(""); }

// A process keeps the groups that it logged in with.
std::string HowToGetGrant() {
  const passwd* account = getpwuid(getuid());
  if (account == nullptr)
    return absl::StrCat("An operator adds `users: \"", getuid(),
                        "\"` to a grant, and runs `sandyctl policy reload`.");
  const std::string name = account->pw_name;
  std::vector<gid_t> groups(NGROUPS_MAX);
  int count = NGROUPS_MAX;
  groups.resize(getgrouplist(name.c_str(), account->pw_gid, groups.data(), &count) < 0 ? 0 : count);
  const auto is_new = [](gid_t gid) { return gid != getegid() && group_member(gid) == 0; };
  if (std::ranges::any_of(groups, is_new))
    return "You have joined a group since you logged in. Log in again.";
  return absl::StrCat("Under the default policy: `sudo usermod -aG sandy ", name,
                      "`, then log in again.");
}

Finding ExamineImage(const v1::Image& image) {
  if (image.state() == v1::Image::READY)
    return {"image", Level::kOk, "Node " + image.node_version()};
  return {"image", image.usable() ? Level::kWarning : Level::kFailure, client::DescribeState(image),
          image.building() ? "Wait for the build: `sandyctl image create` follows it."
                           : "Run `sandyctl image create`."};
}

void ExamineStatus(const v1::DaemonStatus& status, Findings& findings) {
  if (status.grant().empty()) {
    findings.push_back({"grant", Level::kWarning,
                        "you are an operator with no grant, so you cannot run scripts",
                        HowToGetGrant()});
  } else if (std::ranges::none_of(status.backends(), &v1::BackendStatus::granted)) {
    findings.push_back({"grant", Level::kFailure, Quote(status.grant()) + " names no back end",
                        "An operator adds `backends: NATIVE` to it."});
  } else {
    findings.push_back({"grant", Level::kOk, status.grant()});
  }
  for (const v1::BackendStatus& backend : status.backends()) {
    if (!backend.granted()) continue;
    Finding& found = findings.emplace_back(backend.name(), Level::kOk, backend.detail());
    if (backend.usable()) continue;
    found.level = Level::kFailure;
    found.fix = "An operator does as it says. `journalctl -u sandyd` may tell more.";
  }
  findings.push_back(ExamineImage(status.image()));
  for (const std::string& problem : status.state_problems()) {
    findings.push_back({"state", NeedsRepair(problem) ? Level::kFailure : Level::kWarning, problem,
                        "An operator does as it says."});
  }
  if (!status.low_on_disk()) return;
  findings.push_back({"disk", Level::kWarning,
                      "sandyd's state folder is nearly full; old runs are forgotten to make room, "
                      "and without room nothing runs",
                      "An operator frees space there, or sets the policy's `retention`."});
}

// sandyd mounts only a user's own folders, so this asks about the working directory if that is the
// user's, and otherwise about their home.
Finding ExamineOutput(const client::Daemon& daemon) {
  const char* const home = std::getenv("HOME");
  for (const char* place : {".", home != nullptr ? home : "."}) {
    std::error_code error;
    const std::string path = std::filesystem::canonical(place, error);
    struct stat info = {};
    if (stat(path.c_str(), &info) < 0 || info.st_uid != geteuid() || ToValidUtf8(path) != path) {
      continue;
    }
    v1::OutputFolder folder;
    folder.set_path(path);
    folder.set_device(info.st_dev);
    folder.set_inode(info.st_ino);
    const absl::StatusOr<v1::ProbeOutputResponse> probed = daemon.ProbeOutput(folder);
    if (probed.ok()) return DiagnoseOutput(probed->obstacle());
    return {"output", Level::kSkipped, Message(probed.status())};
  }
  return {"output", Level::kSkipped, "needs a working directory of your own"};
}

// Nothing if the AWS_* variables name no credentials.
std::optional<Finding> ExamineAwsVariables(const Context& context) {
  v1::StartRunRequest request;
  const absl::StatusOr<client::Access> access = client::AddAccess(context.daemon, {}, request);
  const v1::AwsEnvironment& offered = request.aws_environment();
  if (!access.ok() || (!offered.has_profile() && offered.absence().empty())) return std::nullopt;
  const std::string fault = offered.profile().on_demand()
                                ? Message(access->sources.front().read(/*stop=*/{}).status())
                                : offered.absence();
  if (!fault.empty()) {
    return Finding{"aws", Level::kWarning, fault, "Log in again, or fix your AWS_* variables."};
  }
  return Finding{"aws", Level::kOk, "credentials are at hand from " + offered.profile_variable()};
}

bool NamesAws(const DoctorFlags& flags) {
  return !flags.aws.profiles.empty() || flags.aws.imds_port != 0;
}

// Credentials are fetched as for a run, and sent nowhere.
Finding ExamineAws(const Context& context, const DoctorFlags& flags, const v1::DaemonStatus& status,
                   client::AccessCache& cache) {
  client::RunOptions options = flags.aws.ToOptions();
  options.cache = &cache;
  if (!NamesAws(flags)) {
    const absl::StatusOr<client::AwsConfig> config =
        client::LoadAwsConfig(client::CurrentEnvironment());
    if (!config.ok()) return {"aws", Level::kFailure, Message(config.status()), "Fix that file."};
    if (!status.operator_profiles().empty()) {
      return {"aws", Level::kOk,
              "the grant provides " + absl::StrJoin(status.operator_profiles(), ", ")};
    }
    if (const auto found = ExamineAwsVariables(context)) return *found;
    if (config->profiles.empty()) {
      return {"aws", Level::kWarning, "you have no AWS profile, and the grant provides none",
              "Run `aws configure`, or give --imds-port."};
    }
    return {"aws", Level::kSkipped,
            "name a profile with --profile: " + client::ListNames(config->profiles)};
  }
  v1::StartRunRequest request;
  const absl::StatusOr<client::Access> access = client::AddAccess(context.daemon, options, request);
  if (!access.ok()) {
    return {"aws", Level::kFailure, Message(access.status()),
            "Log in again, or fix the profile or the IMDS server."};
  }
  for (const v1::AwsProfile& profile : request.profiles()) {
    if (profile.has_credentials() ||
        std::ranges::count(status.operator_profiles(), profile.name()) > 0)
      continue;
    return {"aws", Level::kFailure,
            absl::StrCat("there is no profile ", Quote(profile.name()), ". ", access->own_profiles),
            "Name another, or run `aws configure --profile NAME`."};
  }
  return {"aws", Level::kOk, "credentials are at hand; `sandyctl check connect` tries them on AWS"};
}

// An empty `name` is the current context. If its credentials are at hand, adds it to `usable`.
Finding ExamineContext(const Context& context, const std::string& name,
                       const v1::DaemonStatus& status, client::RunOptions& usable) {
  const Level trouble = name.empty() ? Level::kWarning : Level::kFailure;
  const auto found = client::LoadKubeContext(client::CurrentEnvironment(), name);
  for (const std::string& held : status.operator_contexts()) {
    if (!absl::IsNotFound(found.status()) || (!name.empty() && name != held)) continue;
    usable.kube_contexts.push_back(held);
    return {"kubernetes", Level::kOk, "the grant provides " + held};
  }
  if (absl::IsNotFound(found.status()) && name.empty()) {
    return {"kubernetes", Level::kSkipped, "there is no current context"};
  }
  if (!found.ok())
    return {"kubernetes", trouble, Message(found.status()),
            "Fix the kubeconfig, or name another context."};
  v1::StartRunRequest request;
  const client::RunOptions alone = {.kube_contexts = {found->name}, .cache = usable.cache};
  const absl::Status added = client::AddAccess(context.daemon, alone, request).status();
  if (added.ok()) {
    usable.kube_contexts.push_back(found->name);
    return {"kubernetes", Level::kOk, "credentials are at hand for " + found->name};
  }
  return {"kubernetes", trouble, Message(added),
          absl::IsPermissionDenied(added)
              ? "An operator adds the cluster to your grant."
              : "Log in again, so that `kubectl get --raw /version` works."};
}

void ExamineAccess(const Context& context, const DoctorFlags& flags, const v1::DaemonStatus& status,
                   const v1::GrantedAccess& granted, Findings& findings) {
  const bool can_run = IsReady(status);
  // The tools take longest, so they start first.
  std::future<Findings> tools =
      std::async(std::launch::async | std::launch::deferred, [&]() -> Findings {
        if (can_run) return ExamineTools(context.daemon, granted);
        return {{"tools", Level::kSkipped, "needs a sandbox"}};
      });
  client::AccessCache cache;  // So that a credential helper runs only once.
  const Finding aws = granted.has_aws() || NamesAws(flags)
                          ? ExamineAws(context, flags, status, cache)
                          : Finding{"aws", Level::kSkipped, "the grant does not allow AWS"};
  findings.push_back(aws);
  findings.push_back(ExamineAwsAddresses(context.daemon, flags.aws.region, flags.aws.profiles));

  // Amazon Managed Prometheus needs the AWS credentials.
  client::RunOptions usable =
      granted.has_aws() && aws.level == Level::kOk ? flags.aws.ToOptions() : client::RunOptions();
  usable.cache = &cache;
  for (const std::string& name :
       flags.kube_contexts.empty() ? std::vector<std::string>(1) : flags.kube_contexts) {
    const Finding found = ExamineContext(context, name, status, usable);
    // A request to the cluster will say more.
    if (found.level != Level::kOk || !can_run) findings.push_back(found);
  }
  if (can_run) {
    std::ranges::move(ExamineServers(context.daemon, granted, usable),
                      std::back_inserter(findings));
  }
  std::ranges::move(tools.get(), std::back_inserter(findings));
}

Findings Examine(const Context& context, const DoctorFlags& flags) {
  utsname host = {};
  uname(&host);
  const long landlock =
      syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  Findings findings = {
      DiagnoseKernel(host.release, landlock),
      DiagnoseCgroups(Peek("/sys/fs/cgroup/cgroup.controllers"), Peek("/proc/self/cgroup"))};
  const absl::StatusOr<v1::DaemonStatus> status = context.daemon.CheckState();
  const std::string& socket = context.daemon.socket_path();
  if (status.ok()) {
    findings.push_back(
        {"socket", Level::kOk, absl::StrCat("sandyd ", status->version(), " at ", socket)});
    ExamineStatus(*status, findings);
    findings.push_back(ExamineOutput(context.daemon));
  } else if (absl::IsPermissionDenied(status.status())) {
    findings.push_back({"socket", Level::kOk, socket});
    // A user who is revoked, or whose identity is in doubt, gets a different message from sandyd.
    const std::string why = Message(status.status());
    findings.push_back(
        absl::StrContains(why, "no grant in Sandy's policy names")
            ? Finding{"grant", Level::kFailure, "no grant names you", HowToGetGrant()}
            : Finding{"grant", Level::kFailure, why});
  } else {
    findings.push_back({"socket", Level::kFailure, Message(status.status()),
                        "Run `sudo systemctl enable --now sandyd.socket`. If that is done, see "
                        "`journalctl -u sandyd`."});
    findings.push_back({"grant", Level::kSkipped, "needs the socket"});
  }
  if (!status.ok()) findings.push_back({"image", Level::kSkipped, "needs a grant"});
  const absl::StatusOr<v1::GrantedAccess> granted = status.ok() && !status->grant().empty()
                                                        ? context.daemon.GetAccess()
                                                        : absl::NotFoundError("no grant");
  if (granted.ok()) {
    ExamineAccess(context, flags, *status, *granted, findings);
  } else {
    client::AccessCache cache;
    findings.push_back(ExamineAws(context, flags, status.value_or(v1::DaemonStatus()), cache));
  }
  return findings;
}

absl::StatusOr<int> Doctor(const Context& context, const DoctorFlags& flags) {
  const Findings findings = Examine(context, flags);
  const bool ok = std::ranges::count(findings, Level::kFailure, &Finding::level) == 0;
  client::Json checks = client::Json::array();
  std::vector<Row> rows;
  for (const Finding& found : findings) {
    const auto level = static_cast<size_t>(found.level);
    checks.push_back(
        {{"check", found.check}, {"result", kLevelKeys[level]}, {"detail", found.detail}});
    rows.push_back({found.check, kLevelNames[level], found.detail});
    if (found.fix.empty()) continue;
    checks.back()["fix"] = found.fix;
    rows.push_back({" ", "fix:", found.fix});
  }
  const int code = ok ? 0 : 1;
  return context.json ? FinishJson({{"ok", ok}, {"checks", checks}}, code)
                      : Finish(FormatTable(std::move(rows)), code);
}

}  // namespace

void AddDoctorCommand(Command& root) {
  const auto flags = std::make_shared<DoctorFlags>();
  root.Add("doctor", "Check all that a run needs, and give each fix; exits 1 if one fails")
      .Texts("--profile", "NAME", flags->aws.profiles, "Check this AWS profile's credentials")
      .Number("--imds-port", UINT16_MAX, flags->aws.imds_port,
              "Check the IMDS server on this local port")
      .Text("--region", "REGION", flags->aws.region,
            "Look for VPC endpoints in this region (default: those that you use)")
      .Texts("--kube-context", "NAME", flags->kube_contexts,
             "Check this context. Repeat it for more (default: the current one)")
      .Does(WithFlags(flags, Doctor));
}

}  // namespace sandy::ctl

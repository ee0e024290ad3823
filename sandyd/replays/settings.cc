#include "sandyd/replays/settings.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/hosts.h"
#include "lib/base/limits.h"
#include "lib/base/placeholder.h"
#include "lib/base/reserved.h"
#include "lib/base/text.h"

namespace sandy {
namespace {

// No run has more than these.
constexpr int kMaxRecordedNames = 1024;  // Of accounts, of contexts, and in each masking list.
constexpr int kMaxRecordedHosts = 4096;
constexpr size_t kMaxRecordedAddresses = 256;
constexpr size_t kMaxRecordedPorts = 64;
constexpr size_t kMaxRecordedTextBytes = 2048;
constexpr size_t kMaxRecordedClockBytes = 2 * kMiB;

absl::Status Require(bool holds, absl::string_view what) {
  if (holds) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("the recording has ", what, " that no run can have"));
}

bool IsShortLine(const std::string& text) {
  return text.size() <= kMaxRecordedTextBytes && Printable(text) == text;
}

bool AreMaskingNames(const google::protobuf::RepeatedPtrField<std::string>& names) {
  return names.size() <= kMaxRecordedNames &&
         std::all_of(names.begin(), names.end(), [](const std::string& name) {
           return IsShortLine(name) && std::ranges::any_of(name, absl::ascii_isalpha);
         });
}

absl::Status AddRecordedHosts(const v1::ReplayStart& start, v1::Grant& grant) {
  RETURN_IF_ERROR(Require(start.hosts_size() <= kMaxRecordedHosts, "a number of hosts"));
  std::set<uint32_t> ports;
  std::set<std::string> addresses;
  for (const v1::ReplayStart::Host& host : start.hosts()) {
    const uint32_t port = host.port();
    RETURN_IF_ERROR(Require(
        IsHostName(host.host()) && port > 0 && port <= UINT16_MAX && port != kImdsPort, "a host"));
    ports.insert(port);
    if (ParseAddress(host.host())) addresses.insert(host.host());
    // The rule only makes the name resolve. With no `methods`, it would allow nothing.
    v1::EgressGrant& rule = *grant.add_egress();
    rule.set_host(host.host());
    rule.set_port(port);
  }
  return Require(ports.size() <= kMaxRecordedPorts && addresses.size() <= kMaxRecordedAddresses,
                 "a number of ports or addresses");
}

absl::StatusOr<v1::Grant> GrantForReplay(const v1::ReplayStart& start, const v1::Grant& callers) {
  v1::Grant grant;
  grant.set_name(callers.name());
  *grant.mutable_backends() = callers.backends();
  *grant.mutable_languages() = callers.languages();
  *grant.mutable_libraries() = callers.libraries();
  *grant.mutable_limits() = callers.limits();
  grant.set_keep_bodies(false);
  // A request is found by its masked text, so the rules must be those of the recorded run.
  const v1::RunInputs& inputs = start.inputs();
  RETURN_IF_ERROR(
      Require(AreMaskingNames(inputs.secret_names()) && AreMaskingNames(inputs.plain_names()),
              "names for masking"));
  *grant.mutable_masking()->mutable_secret_names() = inputs.secret_names();
  *grant.mutable_masking()->mutable_plain_names() = inputs.plain_names();
  RETURN_IF_ERROR(AddRecordedHosts(start, grant));
  return grant;
}

// Takes only the code, and where and how to run it.
v1::StartRunRequest CodeOnly(const v1::StartRunRequest& given) {
  v1::StartRunRequest request;
  request.set_session(given.session());
  request.set_script(given.script());
  *request.mutable_files() = given.files();
  *request.mutable_args() = given.args();
  if (given.has_output()) *request.mutable_output() = given.output();
  request.set_copied_output(given.copied_output());
  request.set_timeout_ms(given.timeout_ms());
  request.set_backend(given.backend());
  if (given.has_snippet()) {
    v1::Snippet& snippet = *request.mutable_snippet() = given.snippet();
    snippet.clear_cached();
    snippet.clear_save_as();
  }
  return request;
}

absl::StatusOr<RunAccess::Account> RecordedAccount(const v1::RunInputs::Account& recorded) {
  if (!recorded.profile().empty()) RETURN_IF_ERROR(ProfileName::Parse(recorded.profile()).status());
  ASSIGN_OR_RETURN(Region region, Region::Parse(recorded.region()));
  RunAccess::Account account = {.region = {std::move(region), "argument"}};
  account.variant.set_fips(recorded.fips());
  account.variant.set_dual_stack(recorded.dual_stack());
  account.identity.set_profile(recorded.profile());
  if (recorded.from_imds()) return account;
  gateway::Credentials& keys = *account.identity.mutable_placeholder();
  keys.set_access_key_id(placeholder::NewAccessKeyId());
  keys.set_secret_access_key(placeholder::NewSecretAccessKey());
  keys.set_session_token(placeholder::NewToken());
  return account;
}

absl::StatusOr<RunAccess> RecordedAccess(const v1::RunInputs& inputs) {
  RETURN_IF_ERROR(
      Require(!inputs.accounts().empty() &&
                  std::max(inputs.accounts_size(), inputs.contexts_size()) <= kMaxRecordedNames,
              "a number of profiles or contexts"));
  RunAccess access = {.region = Region::Default()};
  for (const v1::RunInputs::Account& recorded : inputs.accounts()) {
    ASSIGN_OR_RETURN(RunAccess::Account account, RecordedAccount(recorded));
    access.accounts.push_back(std::move(account));
  }
  access.region = access.accounts.front().region.name;
  for (const v1::RunInputs::Context& recorded : inputs.contexts()) {
    RETURN_IF_ERROR(
        Require(IsShortLine(recorded.name()) && IsShortLine(recorded.namespace_()), "a context"));
    ClusterAccess::Context& context = access.clusters.contexts.emplace_back();
    context.target.set_context(recorded.name());
    context.target.set_placeholder_token(placeholder::NewToken());
    context.default_namespace = recorded.namespace_();
  }
  access.clusters.current = inputs.current_context();
  return access;
}

}  // namespace

absl::StatusOr<ValidatedRun> ValidateReplay(std::shared_ptr<const Recording> recording,
                                            const policy::Caller& caller, const v1::Grant& grant,
                                            ScriptCache& cache) {
  const v1::ReplayStart& start = recording->start;
  const v1::RunInputs& inputs = start.inputs();
  RETURN_IF_ERROR(Require(IsShortLine(start.of_run()) && IsShortLine(inputs.current_context()) &&
                              IsShortLine(inputs.prometheus_url()) &&
                              IsShortLine(inputs.loki_url()),
                          "a name or a URL"));
  RETURN_IF_ERROR(Require((inputs.seed().empty() || IsSha256(inputs.seed())) &&
                              start.clock().size() <= kMaxRecordedClockBytes,
                          "a seed or a clock"));
  ASSIGN_OR_RETURN(const v1::Grant reduced, GrantForReplay(start, grant));
  ASSIGN_OR_RETURN(ValidatedRun validated,
                   ValidatedRun::Parse(CodeOnly(start.run()), caller, reduced, cache));
  ASSIGN_OR_RETURN(validated.access, RecordedAccess(inputs));
  validated.seed = inputs.seed();
  validated.recording = std::move(recording);
  return validated;
}

void AddReplayToJob(const v1::ReplayStart& start, guest::Job& job) {
  job.mutable_replay()->set_clock(start.clock());
  job.mutable_replay()->set_started_at_ms(start.started_at_ms());
  const v1::RunInputs& inputs = start.inputs();
  if (!inputs.prometheus_url().empty()) job.add_env("PROMETHEUS_URL=" + inputs.prometheus_url());
  if (!inputs.loki_url().empty()) job.add_env("LOKI_URL=" + inputs.loki_url());
}

}  // namespace sandy

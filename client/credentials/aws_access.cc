#include "client/credentials/aws_access.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

#include <absl/strings/str_cat.h>

#include "client/common/list_names.h"
#include "client/common/remote_user.h"
#include "client/credentials/access_cache.h"
#include "client/credentials/aws_profile.h"
#include "client/credentials/aws_settings.h"
#include "client/credentials/aws_variables.h"
#include "client/credentials/imds.h"
#include "client/credentials/mentions.h"
#include "lib/base/credential_sources.h"
#include "lib/base/names.h"
#include "lib/base/text.h"

namespace sandy::client {
namespace {

constexpr size_t kMaxProfiles = 64;
constexpr size_t kParallelHelpers = 8;
constexpr absl::Duration kKeyFileInterval = absl::Seconds(2);
constexpr const char* kNoRemoteKeys =
    "your grant holds no AWS credentials, and a remote user has no others; ask an operator to add "
    "some. sandy_access lists what you can use";

// The run's profiles, without repeats. "default" goes first, because the first profile serves SDK
// clients that name none, and the SDK treats those as naming "default".
absl::StatusOr<std::vector<std::string>> ProfileNames(const RunOptions& options) {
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

std::string OwnProfiles(const AwsConfig& config) {
  if (IsRemoteUser()) return "Use a profile that sandy_access lists, or ask an operator to add one";
  return absl::StrCat("Your own profiles, in ", Printable(config.config_path), " and ",
                      Printable(config.credentials_path), ": ", ListNames(config.profiles));
}

absl::StatusOr<Renewal> ToRenewal(const absl::StatusOr<v1::AwsCredentials>& credentials) {
  Renewal renewal;
  ASSIGN_OR_RETURN(*renewal.mutable_aws(), credentials);
  return renewal;
}

CredentialSource ImdsSource(uint16_t port) {
  return {.id = AwsSource(""),
          .name = "the AWS credentials",
          .read = [port](const std::stop_token& stop) {
            return ToRenewal(ReadImdsCredentials(port, stop));
          }};
}

// A renewal always asks the source; only a run's first credentials can come from `cache`.
CredentialSource CachedSource(CredentialSource source, const std::string& key, AccessCache* cache) {
  if (cache == nullptr) return source;
  source.read = [read = source.read, key, cache](const std::stop_token& stop) {
    absl::StatusOr<Renewal> renewal = read(stop);
    if (renewal.ok()) cache->Keep(key, *renewal, renewal->aws().expires_at_ms());
    return renewal;
  };
  cache->Find(key, source.first);
  return source;
}

CredentialSource WebIdentitySource(const v1::AwsProfile& profile, Environment environment,
                                   AccessCache* cache) {
  // The helper reads no file, so it learns what the profile says from variables.
  if (profile.endpoints().empty()) environment["AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"] = "true";
  if (profile.variant().fips()) environment["AWS_USE_FIPS_ENDPOINT"] = "true";
  if (profile.variant().dual_stack()) environment["AWS_USE_DUALSTACK_ENDPOINT"] = "true";
  if (!profile.region().empty()) environment.emplace("AWS_DEFAULT_REGION", profile.region());
  const auto read = [environment](const std::stop_token& stop) {
    return ToRenewal(ReadWebIdentityCredentials(environment, stop));
  };
  return CachedSource({.id = AwsSource(""), .name = "the web identity's credentials", .read = read},
                      "web identity", cache);
}

absl::StatusOr<Renewal> ReadStoredKeysAgain(const std::string& name,
                                            const Environment& environment) {
  ASSIGN_OR_RETURN(const AwsConfig config, LoadAwsConfig(environment));
  const auto found = config.profiles.find(name);
  if (found == config.profiles.end() || NeedsHelper(found->second)) {
    return absl::NotFoundError("the AWS profile " + Quote(name) + " no longer has keys");
  }
  return ToRenewal(ReadProfileCredentials(name, found->second, environment, /*stop=*/{}));
}

CredentialSource ProfileSource(const std::string& name, const AwsConfig& config,
                               const Environment& environment, AccessCache* cache) {
  const AwsProfileSettings& settings = config.profiles.at(name);
  CredentialSource source = {.id = AwsSource(name),
                             .name = "the credentials of the profile " + Quote(name)};
  if (NeedsHelper(settings)) {
    source.read = [=](const std::stop_token& stop) {
      return ToRenewal(ReadProfileCredentials(name, settings, environment, stop));
    };
    return CachedSource(std::move(source), CacheKey(name, config), cache);
  }
  source.read = [=](const std::stop_token&) { return ReadStoredKeysAgain(name, environment); };
  // Tools such as saml2aws write session keys there, and replace them without notice.
  if (!settings.Get("aws_session_token").empty() || !settings.Get("aws_security_token").empty()) {
    source.reread_every = kKeyFileInterval;
  }
  return source;
}

// Gets the first credentials of each source that has none yet, a few in parallel. The first failure
// stops the rest.
absl::Status ReadFirst(std::vector<CredentialSource>& sources, const std::stop_token& cancel) {
  std::stop_source stop;
  const std::stop_callback on_cancel(cancel, [&stop] { stop.request_stop(); });
  std::atomic<size_t> next = 0;
  std::mutex mutex;
  absl::Status failure;
  const auto work = [&] {
    for (size_t i = next++; i < sources.size() && !stop.stop_requested(); i = next++) {
      if (sources[i].first.has_aws()) continue;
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
  std::vector<std::jthread> workers;
  while (workers.size() + 1 < std::min(sources.size(), kParallelHelpers))
    workers.emplace_back(work);
  work();
  workers.clear();
  return cancel.stop_requested() ? absl::CancelledError() : failure;
}

// Adds the profiles without their credentials, and a source for each that is the user's own.
absl::Status DescribeNamed(const RunOptions& options, const Environment& environment,
                           Access& access, v1::StartRunRequest& request) {
  if (options.imds_port != 0) {
    if (IsRemoteUser()) {
      return absl::PermissionDeniedError(
          "imdsPort is refused to remote users, because the port would be one of Sandy's host and "
          "not of your machine; leave it out, and use a profile that sandy_access lists");
    }
    if (!options.profiles.empty()) {
      return absl::InvalidArgumentError("give a profile or an IMDS port, and not both");
    }
    ASSIGN_OR_RETURN(*request.add_profiles(), DescribeProfile("", AwsConfig(), environment));
    access.sources.push_back(ImdsSource(options.imds_port));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ProfileNames(options));
  ASSIGN_OR_RETURN(const AwsConfig config, LoadAwsConfig(environment));
  for (const std::string& name : names) {
    if (config.profiles.contains(name)) {
      ASSIGN_OR_RETURN(*request.add_profiles(), DescribeProfile(name, config, environment));
      access.sources.push_back(ProfileSource(name, config, environment, options.cache));
    } else {
      request.add_profiles()->set_name(name);
      access.own_profiles = OwnProfiles(config);
    }
  }
  return absl::OkStatus();
}

absl::Status AddNamed(const RunOptions& options, const Environment& environment, Access& access,
                      v1::StartRunRequest& request) {
  RETURN_IF_ERROR(DescribeNamed(options, environment, access, request));
  RETURN_IF_ERROR(ReadFirst(access.sources, options.cancel));
  for (v1::AwsProfile& profile : *request.mutable_profiles()) {
    const auto source =
        std::ranges::find(access.sources, AwsSource(profile.name()), &CredentialSource::id);
    if (source != access.sources.end()) *profile.mutable_credentials() = source->first.aws();
  }
  return absl::OkStatus();
}

// Offers the credentials that the AWS_* variables select, without running a helper. Leaves
// `offered` without a profile if they select none.
absl::Status OfferEnvironment(const Environment& environment, AccessCache* cache, Access& access,
                              v1::AwsEnvironment& offered) {
  const auto [profile_variable, name] = ProfileVariable(environment);
  ASSIGN_OR_RETURN(const AwsConfig config, name.empty() ? AwsConfig() : LoadAwsConfig(environment));
  if (!name.empty() && !config.profiles.contains(name)) {
    return absl::NotFoundError(absl::StrCat(profile_variable, " names the unknown profile ",
                                            Quote(name), ". ", OwnProfiles(config)));
  }
  const bool has_keys = HasKeyVariables(environment);
  const bool has_web_identity = !Variable(environment, kWebIdentityVariable).empty() &&
                                (name.empty() || config.profiles.at(name).Get("role_arn").empty());
  if (!has_keys && !has_web_identity && name.empty()) return absl::OkStatus();

  // The named profile gives the region and the other settings, whatever gives the credentials.
  ASSIGN_OR_RETURN(v1::AwsProfile profile, DescribeProfile(name, config, environment));
  if (has_keys || has_web_identity) profile.clear_name();
  if (has_keys) {
    ASSIGN_OR_RETURN(*profile.mutable_credentials(), ReadKeyVariables(environment));
    offered.set_profile_variable(kKeyIdVariable);
  } else {
    CredentialSource source = has_web_identity ? WebIdentitySource(profile, environment, cache)
                                               : ProfileSource(name, config, environment, cache);
    source.on_demand = has_web_identity || NeedsHelper(config.profiles.at(name));
    if (!source.on_demand) {
      ASSIGN_OR_RETURN(source.first, source.read(/*stop=*/{}));
    }
    if (source.first.has_aws()) *profile.mutable_credentials() = source.first.aws();
    profile.set_on_demand(source.on_demand);
    offered.set_profile_variable(has_web_identity ? kWebIdentityVariable : profile_variable);
    access.sources.push_back(std::move(source));
  }
  *offered.mutable_profile() = std::move(profile);
  return absl::OkStatus();
}

// Cached credentials answer the first request for them. They are not sent before that, since they
// would then be renewed, by running the helper, whether or not the run uses them.
void AddOnDemand(CredentialSource source, std::vector<CredentialSource>& sources) {
  if (const auto same = std::ranges::find(sources, source.id, &CredentialSource::id);
      same != sources.end()) {
    same->on_demand = true;
    return;
  }
  const auto cached = std::make_shared<Renewal>(std::exchange(source.first, {}));
  source.read = [cached, read = source.read](const std::stop_token& stop) {
    return cached->has_aws() ? std::exchange(*cached, {}) : read(stop);
  };
  source.on_demand = true;
  sources.push_back(std::move(source));
}

// Offers each profile that the code names, the user's own or the grant's. No helper runs
// for it until a request uses it.
void OfferMentioned(const Daemon& daemon, const Environment& environment, AccessCache* cache,
                    Access& access, v1::StartRunRequest& request) {
  const Mentions mentions(request);
  if (!mentions.Concern("profile")) return;
  const AwsConfig config = LoadAwsConfig(environment).value_or(AwsConfig());
  // If sandyd does not answer, starting the run will say why.
  const v1::GrantedAccess granted = daemon.GetAccess().value_or(v1::GrantedAccess());
  std::vector<std::string> names;
  names.reserve(config.profiles.size() + granted.profiles().size());
  for (const auto& [name, settings] : config.profiles) names.push_back(name);
  for (const auto& profile : granted.profiles()) names.push_back(profile.name());

  for (const std::string& name : mentions.Among(names, kMaxProfiles)) {
    if (!ProfileName::Parse(name).ok()) continue;
    v1::AwsProfile& profile = *request.add_mentioned_profiles();
    profile.set_name(name);
    if (!config.profiles.contains(name)) continue;
    const absl::StatusOr<v1::AwsProfile> described = DescribeProfile(name, config, environment);
    CredentialSource source = described.ok() ? ProfileSource(name, config, environment, cache)
                                             : FailingSource(AwsSource(name), described.status());
    if (described.ok()) profile = *described;
    profile.set_on_demand(true);
    AddOnDemand(std::move(source), access.sources);
  }
}

CredentialSource ProfileSource(const v1::AwsProfile& profile, uint16_t imds_port,
                               const Environment& environment) {
  const std::string& name = profile.name();
  if (name.empty()) {
    return imds_port != 0 ? ImdsSource(imds_port)
                          : WebIdentitySource(profile, environment, nullptr);
  }
  const absl::StatusOr<AwsConfig> config = LoadAwsConfig(environment);
  if (config.ok() && config->profiles.contains(name)) {
    return ProfileSource(name, *config, environment, nullptr);
  }
  return FailingSource(AwsSource(name), absl::NotFoundError("the AWS profile " + Quote(name) +
                                                            " could not be read again"));
}

}  // namespace

absl::Status AddAws(const Daemon& daemon, const RunOptions& options, const Environment& environment,
                    Access& access, v1::StartRunRequest& request) {
  v1::AwsEnvironment& offered = *request.mutable_aws_environment();
  ASSIGN_OR_RETURN(const v1::AwsProfile variables, DescribeProfile("", AwsConfig(), environment));
  *offered.mutable_variant() = variables.variant();
  *offered.mutable_endpoints() = variables.endpoints();
  const auto [region_variable, region] = RegionVariable(environment);
  offered.set_region_variable(region_variable);
  offered.set_region(ToValidUtf8(region));
  if (options.imds_port != 0 || !options.profiles.empty()) {
    return AddNamed(options, environment, access, request);
  }
  const absl::Status usable = OfferEnvironment(environment, options.cache, access, offered);
  // sandyd gives this reason only if the grant has no credentials either.
  offered.set_absence(IsRemoteUser() ? kNoRemoteKeys : ToValidUtf8(usable.message()));
  OfferMentioned(daemon, environment, options.cache, access, request);
  return absl::OkStatus();
}

std::vector<CredentialSource> AwsSources(const v1::StartRunRequest& request, uint16_t imds_port,
                                         const Environment& environment) {
  std::vector<v1::AwsProfile> profiles(request.profiles().begin(), request.profiles().end());
  const v1::AwsEnvironment& offered = request.aws_environment();
  if (offered.has_profile() && offered.profile_variable() != kKeyIdVariable) {
    profiles.push_back(offered.profile());
  }
  std::vector<CredentialSource> sources;
  for (const v1::AwsProfile& profile : profiles) {
    if (!profile.has_credentials() && !profile.on_demand()) continue;  // An operator's profile.
    sources.push_back(ProfileSource(profile, imds_port, environment));
    sources.back().on_demand = profile.on_demand();
    if (profile.has_credentials()) *sources.back().first.mutable_aws() = profile.credentials();
  }
  for (const v1::AwsProfile& profile : request.mentioned_profiles()) {
    if (profile.on_demand()) AddOnDemand(ProfileSource(profile, imds_port, environment), sources);
  }
  return sources;
}

}  // namespace sandy::client

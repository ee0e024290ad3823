#include "client/credentials/aws_settings.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/names.h"
#include "lib/base/text.h"

namespace sandy::client {
namespace {

// The variable of a setting is its name in capitals, after "AWS_".
bool IsSettingOn(const std::string& key, const AwsProfileSettings& settings,
                 const Environment& environment) {
  const std::string variable = Variable(environment, "AWS_" + absl::AsciiStrToUpper(key));
  return absl::EqualsIgnoreCase(variable.empty() ? settings.Get(key) : variable, "true");
}

v1::AwsEndpointVariant VariantOf(const AwsProfileSettings& settings,
                                 const Environment& environment) {
  v1::AwsEndpointVariant variant;
  variant.set_fips(IsSettingOn("use_fips_endpoint", settings, environment));
  variant.set_dual_stack(IsSettingOn("use_dualstack_endpoint", settings, environment));
  return variant;
}

void AddEndpoint(const std::string& name, const std::string& url, v1::AwsProfile& profile) {
  if (url.empty()) return;
  v1::AwsEndpointSetting& setting = *profile.add_endpoints();
  setting.set_name(ToValidUtf8(name));
  setting.set_url(ToValidUtf8(url));
}

// A `services` section has a key for each service, whose indented lines are its settings.
absl::Status AddServices(const std::string& name, const AwsConfig& config,
                         v1::AwsProfile& profile) {
  const auto section = config.services.find(name);
  if (section == config.services.end()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "there is no section [services ", Printable(name), "] in ", Printable(config.config_path)));
  }
  for (const auto& [service, lines] : section->second) {
    const std::string where = absl::StrCat(service, " in [services ", name, "]");
    auto nested = ParseIni("[service]\n" + lines);
    RETURN_IF_ERROR(Annotate(nested.status(), Printable(where)));
    AddEndpoint("the endpoint_url of " + where, (*nested)["service"]["endpoint_url"], profile);
  }
  return absl::OkStatus();
}

absl::Status AddEndpoints(const AwsProfileSettings& settings, const AwsConfig& config,
                          const Environment& environment, v1::AwsProfile& profile) {
  if (IsSettingOn("ignore_configured_endpoint_urls", settings, environment))
    return absl::OkStatus();
  for (const auto& [variable, url] : environment) {
    if (absl::StartsWith(variable, "AWS_ENDPOINT_URL")) AddEndpoint(variable, url, profile);
  }
  // This variable overrides everything in the files.
  if (!Variable(environment, "AWS_ENDPOINT_URL").empty()) return absl::OkStatus();
  AddEndpoint("the endpoint_url of the profile " + Quote(profile.name()),
              settings.Get("endpoint_url"), profile);
  const std::string services = settings.Get("services");
  return services.empty() ? absl::OkStatus() : AddServices(services, config, profile);
}

absl::StatusOr<v1::AwsProfile> ReadProfileSettings(const std::string& name, const AwsConfig& config,
                                                   const Environment& environment) {
  const AwsProfileSettings settings =
      name.empty() ? AwsProfileSettings() : config.profiles.at(name);
  v1::AwsProfile profile;
  if (!name.empty()) RETURN_IF_ERROR(ProfileName::Parse(name).status());
  profile.set_name(name);
  profile.set_region(settings.Get("region"));
  // Region::Parse would quote the value in its error, including any secret on an indented line
  // below.
  if (absl::StrContains(profile.region(), '\n')) {
    return absl::InvalidArgumentError("the line after its region is indented; indent them alike");
  }
  if (!profile.region().empty()) RETURN_IF_ERROR(Region::Parse(profile.region()).status());
  *profile.mutable_variant() = VariantOf(settings, environment);
  RETURN_IF_ERROR(AddEndpoints(settings, config, environment, profile));
  return profile;
}

}  // namespace

absl::StatusOr<v1::AwsProfile> DescribeProfile(const std::string& name, const AwsConfig& config,
                                               const Environment& environment) {
  absl::StatusOr<v1::AwsProfile> profile = ReadProfileSettings(name, config, environment);
  if (!profile.ok()) return Annotate(profile.status(), "cannot use the AWS profile " + Quote(name));
  return profile;
}

}  // namespace sandy::client

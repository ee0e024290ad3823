// The user's ~/.aws/config and ~/.aws/credentials. A fault is INVALID_ARGUMENT, and names a line
// without quoting it.
#pragma once

#include <map>
#include <string>

#include "client/common/environment.h"

namespace sandy::client {

// Values by lower-case key.
using IniSection = std::map<std::string, std::string>;

// The AWS CLI's dialect. Indented lines continue the value above, so the keys of a nested section
// are never taken for the profile's own.
absl::StatusOr<std::map<std::string, IniSection>> ParseIni(absl::string_view text);

// A profile's sections in the two files. They are kept apart because their precedence differs.
struct AwsProfileSettings {
  // From the credentials file if it is there, else from the config file, else empty.
  std::string Get(const std::string& key) const;

  IniSection config;
  IniSection credentials;
};

struct AwsConfig {
  std::string config_path;
  std::string credentials_path;
  std::map<std::string, AwsProfileSettings> profiles;
  std::map<std::string, IniSection> services;  // The sections "[services NAME]".
};

// A file that does not exist has no profiles.
absl::StatusOr<AwsConfig> LoadAwsConfig(const Environment& environment);

}  // namespace sandy::client

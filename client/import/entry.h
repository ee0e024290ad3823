// Turns a vendor's way of launching a server into an entry of a manifest.
#pragma once

#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "client/common/json.h"
#include "client/import/launch.h"
#include "client/import/options.h"
#include "client/import/releases.h"

namespace sandy::importer {

struct Draft {
  client::Json entry;
  std::vector<std::string> notes;  // Printable.
  // The user's variables that stand in for values which were not copied.
  std::vector<std::string> replacements;
};

// The name in the config: that of --name or of the source, or else one made from what runs.
std::string NameFor(const Launch& launch, const Options& options);

// Pins the version, and copies no secret and no placeholder. It applies --pin, --url, --oauth and
// the arguments after --. A failure is PERMISSION_DENIED if the server cannot be used, and
// otherwise INVALID_ARGUMENT.
absl::StatusOr<Draft> ToEntry(const Launch& launch, const Options& options,
                              const FindRelease& find_release);

// Takes the secrets out of an entry that is already in a manifest's form, and fails in the same
// way.
absl::StatusOr<Draft> WithoutSecrets(const client::Json& entry);

client::Json BearerAuth(const std::string& variable);

}  // namespace sandy::importer

// Asks a registry which version a tag such as "latest" stands for today. It downloads no package.
#pragma once

#include <functional>
#include <string>

#include "client/common/environment.h"
#include "client/import/launch.h"
#include "client/import/options.h"

namespace sandy::importer {

struct Release {
  std::string version;   // Exact.
  std::string registry;  // The host that said so.
};

// The package's version is a tag, or empty for "latest". A failure is NOT_FOUND if the registry has
// no such package, and otherwise INVALID_ARGUMENT.
using FindRelease = std::function<absl::StatusOr<Release>(const Package&)>;

FindRelease AskRegistries(const Flags& flags, const client::Environment& environment);

bool HasExactVersion(const Package& package);

// The highest final release with a wheel that is not yanked, or empty. `page` is a project's page
// in a Python index, as JSON (PEP 691) or HTML (PEP 503).
std::string NewestWheel(const std::string& page);

}  // namespace sandy::importer

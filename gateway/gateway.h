#pragma once

#include <string>

#include "lib/base/fd.h"

namespace sandy::gateway {

struct Options {
  std::string catalog_path;
  std::string ca_bundle_path;
};

// Serves sandyd on `channel` (see proto/sandy/internal/gateway.proto), and ends the process when
// the channel closes or anything fails.
[[noreturn]] void Serve(const Options& options, UniqueFd channel);

}  // namespace sandy::gateway

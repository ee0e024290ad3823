#pragma once

#include <string>
#include <vector>

#include "client/import/options.h"
#include "client/import/registry.h"
#include "client/import/terminal.h"

namespace sandy::importer {

// The offer that the flags name, or the only one, or the one that the user picks when asked.
// Between a package and a remote it never picks by itself, even if only one of them can be used.
// INVALID_ARGUMENT if the choice is still open, and PERMISSION_DENIED if nothing chosen can be
// used.
absl::StatusOr<Offer> Choose(const std::vector<Offer>& offers, const Options& options,
                             const Ask& ask);

}  // namespace sandy::importer

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lib/base/capture.h"

namespace sandy {

// Masks the `known` secrets in `text`, and any others that are found. A gateway does the work, so
// that root does not parse the text.
using MaskText = std::function<absl::StatusOr<std::string>(std::string text,
                                                           const std::vector<std::string>& known)>;

// What a credential command printed on stderr, fit for the log: masked, cut to 2 KiB, and on one
// line. `keys` are the secrets that it gave on stdout.
std::string NotesForLog(const Captured& printed, const std::vector<std::string>& keys,
                        const MaskText& mask);

}  // namespace sandy

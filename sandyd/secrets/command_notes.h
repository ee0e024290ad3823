#pragma once

#include <string>
#include <vector>

#include "lib/base/capture.h"

namespace sandy {

// What a credential command printed on stderr, fit for the log: masked, cut to 2 KiB, and on one
// line. `keys` are masked too, as is any secret on its stdout.
std::string NotesForLog(const Captured& printed, std::vector<std::string> keys);

}  // namespace sandy

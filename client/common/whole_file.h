#pragma once

#include <sys/types.h>

#include <functional>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace sandy::client {

// Creates or replaces `name` in `folder` with what `write` writes. The file has no name until it is
// whole, so that an interruption leaves nothing behind. Where the file system cannot do that, it
// has a hidden one.
absl::Status WriteWholeFile(int folder, const std::string& name, mode_t mode,
                            const std::function<absl::Status(const UniqueFd&)>& write);

}  // namespace sandy::client

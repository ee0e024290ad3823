#pragma once

#include <functional>
#include <string>

#include "sandy/internal/guest.pb.h"

namespace sandy::init {

// Hashes a regular file beneath `folder`, following no link. Stops if `go_on`, which is called
// between reads, returns false.
guest::Digest DigestFile(const std::string& folder, const std::string& path,
                         const std::function<bool()>& go_on);

}  // namespace sandy::init

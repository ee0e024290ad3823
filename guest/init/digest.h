#pragma once

#include <functional>
#include <string>

#include "sandy/internal/guest.pb.h"

namespace sandy::init {

// Hashes a plain file beneath `folder`, following no link. `go_on` is asked between reads.
guest::Digest DigestFile(const std::string& folder, const std::string& path,
                         const std::function<bool()>& go_on);

}  // namespace sandy::init

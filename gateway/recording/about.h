#pragma once

#include <string>

#include "gateway/recording/masked_request.h"

namespace sandy::gateway {

// One short line that names what a request asks about, for the audit log: its resources and its
// query, and never the content that it stores. `bucket` is the one that the host names, if any.
std::string AboutRequest(const Intent& intent, const MaskedRequest& request,
                         absl::string_view bucket);

}  // namespace sandy::gateway

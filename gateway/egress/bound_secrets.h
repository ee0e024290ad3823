// The placeholders that a hosted server holds for its user's secrets. A secret goes only into a
// header that authenticates, where a server has no reason to store or show it.
#pragma once

#include <set>
#include <string>

#include <absl/status/statusor.h>

#include "gateway/http/http_parser.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// Those in authentication headers. An error if one is anywhere else in the head.
absl::StatusOr<std::set<std::string>> FindPlaceholders(const Head& head);

// Puts the verdict's secrets in. An error if it lacks one, as no placeholder may be sent on.
absl::Status SwapPlaceholders(const Verdict& verdict, Headers& headers);

}  // namespace sandy::gateway

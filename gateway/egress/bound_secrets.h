// The placeholders that a hosted server holds for its user's secrets. A secret goes only into a
// header that authenticates, where a server has no reason to store or show it.
#pragma once

#include <set>
#include <string>

#include <absl/status/statusor.h>

#include "gateway/http/http_parser.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// Returns the placeholders in authentication headers. Fails if one is in the URL or another header.
absl::StatusOr<std::set<std::string>> FindPlaceholders(const Head& head);

// Replaces each placeholder with its secret from the verdict. Fails if a secret is missing, because
// a placeholder must never be forwarded.
absl::Status SwapPlaceholders(const Verdict& verdict, Headers& headers);

}  // namespace sandy::gateway

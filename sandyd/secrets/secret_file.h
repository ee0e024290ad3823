#pragma once

#include <string>

#include "lib/base/limits.h"
#include "lib/base/status.h"

namespace sandy {

// The text of a file that only root can read or change, without blank space around it. It is read
// at each use, so an operator can rotate it in place.
absl::StatusOr<std::string> ReadSecretFile(const std::string& path, size_t max_bytes = 16 * kKiB);

// The same, for a secret that goes into a header: one line of printable ASCII.
absl::StatusOr<std::string> ReadSecretLine(const std::string& path);

// The same, for a file that Kubernetes gives to a pod. Only root may be able to change it, but
// kubelet decides who can read it, and replaces it at any time.
absl::StatusOr<std::string> ReadProjectedFile(const std::string& path, size_t max_bytes);
// Such a file that holds a token.
absl::StatusOr<std::string> ReadProjectedToken(const std::string& path);

// Logs `cause`, which may name the operator's paths, and returns an error that says only `what`
// could not be read.
absl::Status HideFromUser(const absl::Status& cause, const std::string& what);

}  // namespace sandy

#pragma once

#include <string>

#include "lib/base/status.h"
#include "sandy/v1/policy.pb.h"

namespace sandy {

// The path of the CA certificates that this host trusts: SSL_CERT_FILE, or the system's bundle.
std::string HostCaBundle();

// The certificates of the policy's extra_ca_files, with a newline after each file.
absl::StatusOr<std::string> ReadPolicyCas(const v1::NetworkSettings& network);

// Reads a file of up to 1 MiB, if only root can change it.
absl::StatusOr<std::string> ReadTrusted(const std::string& path);

// The same for settings that need not exist. If the file is there and cannot be used, this logs
// why. Either way the result is then empty.
std::string ReadTrustedOrEmpty(const std::string& path);

}  // namespace sandy

#include "sandyd/jails/host_trust.h"

#include <unistd.h>

#include <cstdlib>

#include <absl/strings/str_cat.h>

#include "lib/base/ca_bundle.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/trusted_path.h"

namespace sandy {

std::string HostCaBundle() {
  if (const char* chosen = std::getenv("SSL_CERT_FILE"); chosen != nullptr && *chosen != '\0') {
    return chosen;
  }
  return SystemCaBundle();
}

absl::StatusOr<std::string> ReadPolicyCas(const v1::NetworkSettings& network) {
  std::string cas;
  for (const std::string& path : network.extra_ca_files()) {
    ASSIGN_OR_RETURN(const std::string pem, ReadTrusted(path));
    absl::StrAppend(&cas, pem, "\n");
  }
  return cas;
}

absl::StatusOr<std::string> ReadTrusted(const std::string& path) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenTrusted(path));
  return ReadAll(file.get(), 1 * kMiB);
}

std::string ReadTrustedOrEmpty(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadTrusted(path);
  if (access(path.c_str(), F_OK) == 0) LogIfError(text.status(), "ignoring " + path);
  return text.value_or("");
}

}  // namespace sandy

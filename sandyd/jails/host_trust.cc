#include "sandyd/jails/host_trust.h"

#include <unistd.h>

#include <cstdlib>

namespace sandy {

std::string HostCaBundle() {
  if (const char* chosen = std::getenv("SSL_CERT_FILE"); chosen != nullptr && *chosen != '\0') {
    return chosen;
  }
  constexpr const char* kRedHat = "/etc/pki/tls/certs/ca-bundle.crt";
  return access(kRedHat, R_OK) == 0 ? kRedHat : "/etc/ssl/certs/ca-certificates.crt";
}

}  // namespace sandy

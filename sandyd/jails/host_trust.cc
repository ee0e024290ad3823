#include "sandyd/jails/host_trust.h"

#include <cstdlib>

#include "lib/base/ca_bundle.h"

namespace sandy {

std::string HostCaBundle() {
  if (const char* chosen = std::getenv("SSL_CERT_FILE"); chosen != nullptr && *chosen != '\0') {
    return chosen;
  }
  return SystemCaBundle();
}

}  // namespace sandy

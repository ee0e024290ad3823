#include "lib/base/ca_bundle.h"

#include <unistd.h>

namespace sandy {

std::string SystemCaBundle() {
  // Red Hat's family. Its newer releases have only the second.
  for (const char* path :
       {"/etc/pki/tls/certs/ca-bundle.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"}) {
    if (access(path, R_OK) == 0) return path;
  }
  return "/etc/ssl/certs/ca-certificates.crt";
}

}  // namespace sandy

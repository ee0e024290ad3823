#pragma once

#include <string>

namespace sandy {

// The path of the CA certificates that this host trusts: SSL_CERT_FILE, or the system's bundle.
std::string HostCaBundle();

}  // namespace sandy

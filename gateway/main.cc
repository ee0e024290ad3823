// sandy-gateway: the only way out of a user's sandboxes. sandyd starts it; see docs/gateway.md.

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>
#include <iostream>
#include <string>
#include <vector>

#include <openssl/crypto.h>

#include "gateway/gateway.h"

namespace {

constexpr int kChannelFd = 3;

int Fail(const char* message, int code) {
  std::cerr << "sandy-gateway: " << message << "\n";
  return code;
}

}  // namespace

int main(int argc, char** argv) {
  // Before any secret arrives: no core dump, and no reading of this memory under the same uid.
  if (prctl(PR_SET_DUMPABLE, 0) != 0) return Fail("cannot make the process non-dumpable", 1);
  if (getuid() == 0 || geteuid() == 0) {
    return Fail("refusing to run as root; sandyd starts this program under a uid of its own", 1);
  }
  const std::vector<std::string> words(argv, argv + argc);
  if (words.size() != 5 || words[1] != "--catalog" || words[3] != "--ca-bundle") {
    return Fail("usage: sandy-gateway --catalog FILE --ca-bundle FILE (only sandyd starts this)",
                2);
  }
  if (std::signal(SIGPIPE, SIG_IGN) == SIG_ERR ||
      OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr) != 1) {
    return Fail("cannot set up signals and OpenSSL", 1);
  }
  sandy::gateway::Serve({.catalog_path = words[2], .ca_bundle_path = words[4]},
                        sandy::UniqueFd(kChannelFd));
}

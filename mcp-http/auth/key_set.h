#pragma once

#include <memory>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "lib/base/status.h"
#include "lib/mcp/json_rpc.h"

struct _cjose_jwk_int;  // NOLINT(bugprone-reserved-identifier): cjose's own name.

namespace sandy::front {

struct SignedToken {
  mcp::Json header;
  mcp::Json claims;
};

// A provider's public keys. Immutable.
class KeySet {
 public:
  // Takes a JWK Set. Only RSA keys of 2,048 bits or more and elliptic-curve keys are kept, so no
  // shared secret can ever verify a token.
  static absl::StatusOr<KeySet> Parse(const std::string& json);

  // Checks only a JWT's signature. NOT_FOUND if none of these keys made it, and UNAUTHENTICATED if
  // no key could have.
  absl::StatusOr<SignedToken> Verify(const std::string& token) const;

 private:
  struct Key {
    std::string id;
    std::string algorithm;  // Empty if the provider does not tie the key to one.
    bool is_rsa;
    std::shared_ptr<_cjose_jwk_int> jwk;
  };

  std::vector<Key> keys_;
};

}  // namespace sandy::front

// OpenSSL's set-up for both sides: towards sandboxes, and towards upstreams.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include <openssl/types.h>

#include "lib/base/status.h"

namespace sandy::gateway {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// One sandbox connection's handshake: its rule, and what came of it.
struct Hello {
  std::function<absl::Status(const std::string& server_name)> admit;
  std::string server_name;  // In lower case.
  std::string refusal;      // Why the gateway ended the handshake, if it did.
};

// Ends sandboxes' TLS under a private CA, whose key never leaves this process's memory.
class Authority {
 public:
  static absl::StatusOr<std::unique_ptr<Authority>> Create();

  const std::string& ca_pem() const { return ca_pem_; }

  // A server session that offers only HTTP/1.1. `hello` must outlive its handshake.
  absl::StatusOr<Owned<SSL>> NewSession(Hello& hello);

  Authority(Owned<EVP_PKEY> ca_key, Owned<X509> ca, Owned<EVP_PKEY> leaf_key,
            Owned<SSL_CTX> context);

 private:
  static int OnServerName(SSL* session, int* alert, void* self);
  absl::Status Present(SSL* session, const Hello& hello);

  Owned<EVP_PKEY> ca_key_;
  Owned<X509> ca_;
  Owned<EVP_PKEY> leaf_key_;
  Owned<SSL_CTX> context_;
  std::string ca_pem_;
  std::map<std::string, Owned<X509>> leaves_;
};

// The roots that upstreams' certificates must lead to.
class Trust {
 public:
  explicit Trust(std::string bundle_path) : bundle_path_(std::move(bundle_path)) {}

  // A client session whose handshake fails unless the peer proves to be `host`, a name or address.
  absl::StatusOr<Owned<SSL>> NewSession(const std::string& host);

 private:
  std::string bundle_path_;
  Owned<SSL_CTX> context_{nullptr, nullptr};  // Made on first use, as parsing the roots is slow.
};

}  // namespace sandy::gateway

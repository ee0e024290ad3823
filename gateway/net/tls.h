// OpenSSL's set-up for both sides: towards sandboxes, and towards upstreams.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include <openssl/ssl.h>

#include "lib/base/status.h"

namespace sandy::gateway {

template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

// The state of one TLS handshake with a sandbox: the check of the server name, and the outcome.
struct HandshakeState {
  // Gives the plain DNS name or IPv4 address to certify.
  std::function<absl::StatusOr<std::string>(const std::string& server_name)> admit;
  std::string server_name;  // In lower case. Empty if the client sent none.
  std::string refusal;      // Why the gateway ended the handshake, if it did.
  bool http2 = false;
};

// Terminates sandboxes' TLS with a private CA, whose key never leaves this process's memory.
class CertificateAuthority {
 public:
  static absl::StatusOr<std::unique_ptr<CertificateAuthority>> Create();

  const std::string& ca_pem() const { return ca_pem_; }

  // A server session that prefers HTTP/1.1. `hello` must outlive its handshake.
  absl::StatusOr<Owned<SSL>> NewSession(HandshakeState& hello);

  CertificateAuthority(Owned<EVP_PKEY> ca_key, Owned<X509> ca, Owned<EVP_PKEY> leaf_key,
                       Owned<SSL_CTX> context);

 private:
  static int OnServerName(SSL* session, int* alert, void* self);
  absl::Status Present(SSL* session, const HandshakeState& hello);

  Owned<EVP_PKEY> ca_key_;
  Owned<X509> ca_;
  Owned<EVP_PKEY> leaf_key_;
  Owned<SSL_CTX> context_;
  std::string ca_pem_;
  std::map<std::string, Owned<X509>> leaves_;
};

// TLS settings for upstream connections: the trusted roots, and an optional client certificate.
class TlsClientConfig {
 public:
  struct Sources {
    std::string bundle_path;
    std::string roots_pem;        // If not empty, these take the place of the bundle.
    std::string certificate_pem;  // The client's, and then its chain.
    std::string key_pem;
  };

  explicit TlsClientConfig(Sources sources);

  const std::string& bundle_path() const { return sources_.bundle_path; }
  // Two TlsClientConfigs have the same fingerprint only if all their sources are equal.
  const std::string& fingerprint() const { return fingerprint_; }

  // A client session whose handshake fails unless the peer proves to be `host`, a name or address.
  // `earlier`, if not null, is offered for resumption, and must be from that host and fingerprint.
  absl::StatusOr<Owned<SSL>> NewSession(const std::string& host, SSL_SESSION* earlier);

 private:
  absl::Status Load();

  Sources sources_;
  std::string fingerprint_;
  Owned<SSL_CTX> context_{nullptr, nullptr};  // Made on first use, as parsing the roots is slow.
};

}  // namespace sandy::gateway

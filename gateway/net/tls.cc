#include "gateway/net/tls.h"

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>

#include "lib/base/crypto.h"
#include "lib/base/hosts.h"

namespace sandy::gateway {
namespace {

constexpr long kBackdateSeconds = 3600;
constexpr long kLifetimeSeconds = 3L * 24 * 3600;
constexpr size_t kMaxCachedLeaves = 512;
constexpr auto kProtocols =
    std::to_array<unsigned char>({8, 'h', 't', 't', 'p', '/', '1', '.', '1', 2, 'h', '2'});

absl::Status Check(bool succeeded, absl::string_view operation) {
  if (succeeded) return absl::OkStatus();
  const char* reason = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return absl::InternalError(
      absl::StrCat("cannot ", operation, ": ", reason != nullptr ? reason : "OpenSSL failed"));
}

// Asio keeps the session's application data for itself.
int HandshakeStateIndex() {
  static const int index = SSL_get_ex_new_index(0, nullptr, nullptr, nullptr, nullptr);
  return index;
}

HandshakeState& HandshakeStateOf(SSL* session) {
  return *static_cast<HandshakeState*>(SSL_get_ex_data(session, HandshakeStateIndex()));
}

absl::StatusOr<Owned<SSL_CTX>> NewContext(const SSL_METHOD* method) {
  Owned<SSL_CTX> context(SSL_CTX_new(method), SSL_CTX_free);
  RETURN_IF_ERROR(
      Check(context && SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION), "set up TLS"));
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION);
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  return context;
}

bool AddExtension(X509* certificate, X509* issuer, int id, const std::string& value) {
  X509V3_CTX context = {};
  X509V3_set_ctx(&context, issuer, certificate, nullptr, nullptr, 0);
  const Owned<X509_EXTENSION> extension(X509V3_EXT_conf_nid(nullptr, &context, id, value.c_str()),
                                        X509_EXTENSION_free);
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

using Extensions = std::initializer_list<std::pair<int, std::string>>;

// Self-signed if `issuer` is null.
absl::StatusOr<Owned<X509>> Certify(const char* common_name, EVP_PKEY* key, X509* issuer,
                                    EVP_PKEY* issuer_key, Extensions extensions) {
  Owned<X509> owned(X509_new(), X509_free);
  X509* made = owned.get();
  if (issuer == nullptr) issuer = made;
  uint64_t serial = 0;
  bool ok =
      made != nullptr && X509_set_version(made, X509_VERSION_3) &&
      RAND_bytes(reinterpret_cast<unsigned char*>(&serial), sizeof serial) == 1 &&
      ASN1_INTEGER_set_uint64(X509_get_serialNumber(made), serial) &&
      X509_gmtime_adj(X509_getm_notBefore(made), -kBackdateSeconds) &&
      X509_gmtime_adj(X509_getm_notAfter(made), kLifetimeSeconds) &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(common_name), -1, -1, 0) &&
      X509_set_issuer_name(made, X509_get_subject_name(issuer)) && X509_set_pubkey(made, key);
  for (const auto& [id, value] : extensions) ok = ok && AddExtension(made, issuer, id, value);
  RETURN_IF_ERROR(Check(ok && X509_sign(made, issuer_key, EVP_sha256()) > 0, "make a certificate"));
  return owned;
}

Owned<BIO> Reader(const std::string& text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free_all};
}

// OpenSSL would otherwise ask the terminal.
int NoPassword(char*, int, int, void*) { return -1; }

std::vector<Owned<X509>> ReadCertificates(const std::string& pem) {
  std::vector<Owned<X509>> certificates;
  const Owned<BIO> reader = Reader(pem);
  while (X509* next = PEM_read_bio_X509(reader.get(), nullptr, NoPassword, nullptr)) {
    certificates.emplace_back(next, X509_free);
  }
  if (!certificates.empty()) ERR_clear_error();  // Reaching the end queues an error.
  return certificates;
}

// As for kubectl, each of them is an anchor, whether or not it is self-signed.
bool UseRoots(SSL_CTX* context, const std::string& pem) {
  X509_STORE* store = SSL_CTX_get_cert_store(context);
  const std::vector<Owned<X509>> roots = ReadCertificates(pem);
  bool ok = !roots.empty() && X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
  for (const Owned<X509>& root : roots) ok = ok && X509_STORE_add_cert(store, root.get());
  return ok;
}

bool UseIdentity(SSL_CTX* context, const std::string& chain_pem, const std::string& key_pem) {
  const std::vector<Owned<X509>> chain = ReadCertificates(chain_pem);
  const Owned<EVP_PKEY> key(
      PEM_read_bio_PrivateKey(Reader(key_pem).get(), nullptr, NoPassword, nullptr), EVP_PKEY_free);
  bool ok = !chain.empty() && key &&
            SSL_CTX_use_cert_and_key(context, chain[0].get(), key.get(), nullptr, 1);
  for (size_t i = 1; i < chain.size(); ++i)
    ok = ok && SSL_CTX_add1_chain_cert(context, chain[i].get());
  return ok;
}

// HTTP/2 is only for clients that offer nothing else.
int OnProtocols(SSL* session, const unsigned char** chosen, unsigned char* chosen_size,
                const unsigned char* offered, unsigned offered_size, void*) {
  if (SSL_select_next_proto(const_cast<unsigned char**>(chosen), chosen_size, kProtocols.data(),
                            kProtocols.size(), offered, offered_size) != OPENSSL_NPN_NEGOTIATED) {
    HandshakeStateOf(session).refusal = "the client offers neither HTTP/1.1 nor HTTP/2";
    return SSL_TLSEXT_ERR_ALERT_FATAL;
  }
  HandshakeStateOf(session).http2 =
      absl::string_view(reinterpret_cast<const char*>(*chosen), *chosen_size) == "h2";
  return SSL_TLSEXT_ERR_OK;
}

}  // namespace

CertificateAuthority::CertificateAuthority(Owned<EVP_PKEY> ca_key, Owned<X509> ca,
                                           Owned<EVP_PKEY> leaf_key, Owned<SSL_CTX> context)
    : ca_key_(std::move(ca_key)),
      ca_(std::move(ca)),
      leaf_key_(std::move(leaf_key)),
      context_(std::move(context)) {
  // With no resumption or renegotiation, a connection has the one name that was checked.
  SSL_CTX_set_options(context_.get(), SSL_OP_NO_TICKET);
  SSL_CTX_set_num_tickets(context_.get(), 0);
  SSL_CTX_set_tlsext_servername_callback(context_.get(), OnServerName);
  SSL_CTX_set_tlsext_servername_arg(context_.get(), this);
  SSL_CTX_set_alpn_select_cb(context_.get(), OnProtocols, nullptr);
}

absl::StatusOr<std::unique_ptr<CertificateAuthority>> CertificateAuthority::Create() {
  Owned<EVP_PKEY> ca_key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  Owned<EVP_PKEY> leaf_key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  RETURN_IF_ERROR(Check(ca_key && leaf_key, "make a key"));
  ASSIGN_OR_RETURN(Owned<X509> ca, Certify("Sandy gateway CA", ca_key.get(), nullptr, ca_key.get(),
                                           {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                            {NID_key_usage, "critical,keyCertSign"},
                                            {NID_subject_key_identifier, "hash"}}));
  const Owned<BIO> pem(BIO_new(BIO_s_mem()), BIO_free_all);
  RETURN_IF_ERROR(Check(pem && PEM_write_bio_X509(pem.get(), ca.get()), "encode the CA"));
  char* data = nullptr;
  const long size = BIO_get_mem_data(pem.get(), &data);

  ASSIGN_OR_RETURN(Owned<SSL_CTX> context, NewContext(TLS_server_method()));
  auto authority = std::make_unique<CertificateAuthority>(std::move(ca_key), std::move(ca),
                                                          std::move(leaf_key), std::move(context));
  authority->ca_pem_.assign(data, size);
  return authority;
}

absl::StatusOr<Owned<SSL>> CertificateAuthority::NewSession(HandshakeState& hello) {
  Owned<SSL> session(SSL_new(context_.get()), SSL_free);
  RETURN_IF_ERROR(Check(session && SSL_set_ex_data(session.get(), HandshakeStateIndex(), &hello),
                        "start a TLS session"));
  return session;
}

int CertificateAuthority::OnServerName(SSL* session, int*, void* self) {
  HandshakeState& hello = HandshakeStateOf(session);
  const char* name = SSL_get_servername(session, TLSEXT_NAMETYPE_host_name);
  hello.server_name = absl::AsciiStrToLower(name != nullptr ? name : "");
  const absl::Status status = static_cast<CertificateAuthority*>(self)->Present(session, hello);
  hello.refusal = Message(status);
  return status.ok() ? SSL_TLSEXT_ERR_OK : SSL_TLSEXT_ERR_ALERT_FATAL;
}

absl::Status CertificateAuthority::Present(SSL* session, const HandshakeState& hello) {
  ASSIGN_OR_RETURN(const std::string name, hello.admit(hello.server_name));
  // The extension's syntax below relies on this.
  if (!IsHostName(name)) return absl::InvalidArgumentError("the server name is malformed");
  if (!leaves_.contains(name)) {
    ASSIGN_OR_RETURN(
        Owned<X509> leaf,
        Certify("Sandy gateway", leaf_key_.get(), ca_.get(), ca_key_.get(),
                {{NID_basic_constraints, "critical,CA:FALSE"},
                 {NID_ext_key_usage, "serverAuth"},
                 {NID_authority_key_identifier, "keyid"},
                 {NID_subject_alt_name, (ParseAddress(name) ? "IP:" : "DNS:") + name}}));
    if (leaves_.size() >= kMaxCachedLeaves) leaves_.clear();
    leaves_.emplace(name, std::move(leaf));
  }
  return Check(SSL_use_cert_and_key(session, leaves_.at(name).get(), leaf_key_.get(), nullptr, 1),
               "present a certificate");
}

TlsClientConfig::TlsClientConfig(Sources sources) : sources_(std::move(sources)) {
  Sha256 hash;
  for (const std::string* source :
       {&sources_.bundle_path, &sources_.roots_pem, &sources_.certificate_pem, &sources_.key_pem}) {
    hash.UpdateField(*source);
  }
  fingerprint_ = hash.FinishHex();
}

absl::Status TlsClientConfig::Load() {
  ASSIGN_OR_RETURN(Owned<SSL_CTX> context, NewContext(TLS_client_method()));
  if (sources_.roots_pem.empty()) {
    RETURN_IF_ERROR(Check(SSL_CTX_load_verify_file(context.get(), sources_.bundle_path.c_str()),
                          "load the host's CA certificates (is ca-certificates installed?)"));
  } else {
    RETURN_IF_ERROR(Check(UseRoots(context.get(), sources_.roots_pem),
                          "load the kubeconfig's certificate authority"));
  }
  if (!sources_.certificate_pem.empty()) {
    RETURN_IF_ERROR(Check(UseIdentity(context.get(), sources_.certificate_pem, sources_.key_pem),
                          "load the kubeconfig's client certificate and key"));
  }
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  context_ = std::move(context);
  return absl::OkStatus();
}

absl::StatusOr<Owned<SSL>> TlsClientConfig::NewSession(const std::string& host,
                                                       SSL_SESSION* earlier) {
  if (!context_) RETURN_IF_ERROR(Load());
  Owned<SSL> session(SSL_new(context_.get()), SSL_free);
  // An empty name would switch the check off.
  RETURN_IF_ERROR(Check(session && !host.empty(), "start a TLS session"));
  SSL_set_hostflags(session.get(), X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
  const bool is_address =
      X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session.get()), host.c_str()) == 1;
  RETURN_IF_ERROR(Check(is_address || (SSL_set1_host(session.get(), host.c_str()) &&
                                       SSL_set_tlsext_host_name(session.get(), host.c_str())),
                        "set the name to verify"));
  RETURN_IF_ERROR(Check(SSL_set_session(session.get(), earlier), "resume a TLS session"));
  return session;
}

}  // namespace sandy::gateway

#include "sandyd/evidence/host_key.h"

#include <unistd.h>

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <google/protobuf/util/json_util.h>
#include <openssl/evp.h>
#include <openssl/x509.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/trusted_path.h"
#include "lib/evidence/signed_text.h"
#include "sandyd/secrets/secret_file.h"

namespace sandy {
namespace {

constexpr size_t kPrivateKeyBytes = 32;
constexpr size_t kSignatureBytes = 64;
constexpr absl::string_view kPemEnd = "-----END PUBLIC KEY-----\n";

const unsigned char* Bytes(const std::string& text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string PublicDer(const EVP_PKEY* key) {
  std::string der(std::max(i2d_PUBKEY(key, nullptr), 0), '\0');
  auto* end = reinterpret_cast<unsigned char*>(der.data());
  i2d_PUBKEY(key, &end);
  return der;
}

}  // namespace

absl::StatusOr<std::unique_ptr<HostKey>> HostKey::Open(const std::string& folder) {
  RETURN_IF_ERROR(OpenTrusted(folder, /*create_mode=*/0700).status());
  auto host_key = std::make_unique<HostKey>(folder);
  const std::string path = folder + "/signing.key";
  const bool is_new = access(path.c_str(), F_OK) < 0 && errno == ENOENT;
  ASSIGN_OR_RETURN(const std::string private_hex,
                   is_new ? RandomHex(kPrivateKeyBytes) : ReadSecretFile(path));
  if (private_hex.size() != 2 * kPrivateKeyBytes ||
      !std::ranges::all_of(private_hex, absl::ascii_isxdigit)) {
    return absl::DataLossError(absl::StrCat(path, " does not hold a key of ", 2 * kPrivateKeyBytes,
                                            " hex digits; restore it, or remove it to have a new "
                                            "one made. Old reports verify either way"));
  }
  const absl::MutexLock lock(&host_key->mutex_);
  RETURN_IF_ERROR(host_key->Use(private_hex, is_new));
  return host_key;
}

absl::Status HostKey::Rotate() {
  const absl::MutexLock lock(&mutex_);
  return Use(RandomHex(kPrivateKeyBytes), /*is_new=*/true);
}

absl::Status HostKey::Use(const std::string& private_hex, bool is_new) {
  const std::string raw = absl::HexStringToBytes(private_hex);
  const std::shared_ptr<EVP_PKEY> key(
      EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr, Bytes(raw), raw.size()),
      EVP_PKEY_free);
  if (!key) return absl::InternalError("OpenSSL cannot make an Ed25519 key");
  const std::string der = PublicDer(key.get());
  std::vector<std::string> public_keys = {
      absl::StrCat("-----BEGIN PUBLIC KEY-----\n", absl::Base64Escape(der), "\n", kPemEnd)};

  const std::string path = folder_ + "/public.pem";
  absl::StatusOr<std::string> published = ReadFile(path, 1 * kMiB);
  if (absl::IsNotFound(published.status())) published = "";
  RETURN_IF_ERROR(published.status());
  for (const absl::string_view start :
       absl::StrSplit(*published, kPemEnd, absl::SkipWhitespace())) {
    std::string pem = absl::StrCat(start, kPemEnd);
    if (pem != public_keys.front()) public_keys.push_back(std::move(pem));
  }
  // The public half is saved first, so that nothing is ever signed by a key that cannot be shown.
  if (const std::string all = absl::StrJoin(public_keys, ""); all != *published) {
    RETURN_IF_ERROR(ReplaceFile(path, all, 0600));
  }
  if (is_new) RETURN_IF_ERROR(ReplaceFile(folder_ + "/signing.key", private_hex + "\n", 0600));
  key_ = key;
  id_ = Sha256Hex(der);
  public_keys_ = std::move(public_keys);
  return absl::OkStatus();
}

absl::StatusOr<v1::Envelope::Signature> HostKey::SignText(const std::string& text) const {
  v1::Envelope::Signature signature;
  absl::ReleasableMutexLock lock(&mutex_);
  const std::shared_ptr<EVP_PKEY> key = key_;
  signature.set_keyid(id_);
  lock.Release();

  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free);
  std::string& bytes = *signature.mutable_sig();
  size_t size = kSignatureBytes;
  bytes.resize(size);
  if (!context || EVP_DigestSignInit(context.get(), nullptr, nullptr, nullptr, key.get()) != 1 ||
      EVP_DigestSign(context.get(), reinterpret_cast<unsigned char*>(bytes.data()), &size,
                     Bytes(text), text.size()) != 1) {
    return absl::InternalError("OpenSSL cannot sign");
  }
  return signature;
}

absl::StatusOr<std::string> HostKey::Sign(const v1::Statement& statement) const {
  v1::Envelope envelope;
  envelope.set_payload_type(evidence::kPayloadType);
  ASSIGN_OR_RETURN(*envelope.mutable_payload(), ToJsonText(statement));
  ASSIGN_OR_RETURN(*envelope.add_signatures(),
                   SignText(evidence::SignedText(envelope.payload_type(), envelope.payload())));
  return ToJsonText(envelope);
}

absl::StatusOr<std::string> HostKey::SignHead(absl::string_view head) const {
  ASSIGN_OR_RETURN(const v1::Envelope::Signature signature, SignText(evidence::SignedHead(head)));
  return absl::BytesToHexString(signature.sig());
}

std::vector<std::string> HostKey::PublicKeys() const {
  const absl::MutexLock lock(&mutex_);
  return public_keys_;
}

std::string HostKey::id() const {
  const absl::MutexLock lock(&mutex_);
  return id_;
}

v1::Statement StatementAbout(const std::string& name, const std::string& sha256,
                             const char* predicate_type) {
  v1::Statement statement;
  statement.set_type(evidence::kStatementType);
  statement.set_predicate_type(predicate_type);
  v1::Statement::Subject& subject = *statement.add_subject();
  subject.set_name(name);
  (*subject.mutable_digest())["sha256"] = sha256;
  return statement;
}

absl::StatusOr<std::string> ToJsonText(const google::protobuf::Message& message) {
  std::string text;
  const auto printed = google::protobuf::util::MessageToJsonString(message, &text);
  if (!printed.ok()) return absl::InternalError(printed.ToString());
  return text;
}

}  // namespace sandy

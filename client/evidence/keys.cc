#include "client/evidence/keys.h"

#include <algorithm>

#include <absl/strings/strip.h>
#include <google/protobuf/util/json_util.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include "lib/base/crypto.h"
#include "lib/evidence/signed_text.h"

namespace sandy::evidence {
namespace {

const unsigned char* BytesOf(absl::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string IdOf(const EVP_PKEY* key) {
  unsigned char* der = nullptr;
  const int size = std::max(i2d_PUBKEY(key, &der), 0);
  std::string id = Sha256Hex({reinterpret_cast<const char*>(der), static_cast<size_t>(size)});
  OPENSSL_free(der);
  return id;
}

bool HasSigned(EVP_PKEY* key, absl::string_view text, absl::string_view signature) {
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(EVP_MD_CTX_new(),
                                                                   EVP_MD_CTX_free);
  return context && EVP_DigestVerifyInit(context.get(), nullptr, nullptr, nullptr, key) == 1 &&
         EVP_DigestVerify(context.get(), BytesOf(signature), signature.size(), BytesOf(text),
                          text.size()) == 1;
}

}  // namespace

absl::Status ParseJsonText(const std::string& json, google::protobuf::Message& message) {
  google::protobuf::util::JsonParseOptions options;
  options.ignore_unknown_fields = true;
  if (google::protobuf::util::JsonStringToMessage(json, &message, options).ok())
    return absl::OkStatus();
  return absl::DataLossError("it is not the JSON that Sandy writes");
}

absl::StatusOr<SignedStatement> SignedStatement::Parse(const std::string& json,
                                                       absl::string_view predicate_type) {
  SignedStatement parsed;
  RETURN_IF_ERROR(ParseJsonText(json, parsed.envelope));
  RETURN_IF_ERROR(ParseJsonText(parsed.envelope.payload(), parsed.statement));
  const v1::Statement& statement = parsed.statement;
  if (parsed.envelope.payload_type() != kPayloadType || parsed.envelope.signatures_size() != 1 ||
      statement.type() != kStatementType || statement.predicate_type() != predicate_type ||
      statement.subject_size() != 1 || statement.subject(0).digest().count("sha256") == 0) {
    return absl::DataLossError("it is not a receipt of the expected kind");
  }
  return parsed;
}

absl::StatusOr<PublicKeys> PublicKeys::Parse(absl::string_view text) {
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  const std::unique_ptr<BIO, int (*)(BIO*)> input(
      BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_free);
  // Without this, OpenSSL would ask at the terminal for the password of an encrypted key.
  pem_password_cb* const no_password = [](char*, int, int, void*) { return -1; };
  PublicKeys keys;
  while (EVP_PKEY* const next =
             input ? PEM_read_bio_PUBKEY(input.get(), nullptr, no_password, nullptr) : nullptr) {
    const std::shared_ptr<EVP_PKEY> key(next, EVP_PKEY_free);
    if (EVP_PKEY_is_a(next, "ED25519") != 1) continue;
    const std::string& id = keys.keys_.emplace(IdOf(next), key).first->first;
    if (keys.first_id_.empty()) keys.first_id_ = id;
  }
  if (!keys.keys_.empty()) return keys;
  return absl::InvalidArgumentError(
      "it holds no Ed25519 public key in PEM; on the host that wrote the report, run `sandyctl key "
      "show`");
}

// The key's id is not signed, and is only a hint. It tells an altered receipt from a stranger's.
Authenticity PublicKeys::Check(const SignedStatement& signed_statement) const {
  const v1::Envelope& envelope = signed_statement.envelope;
  const auto key = keys_.find(signed_statement.key_id());
  if (key == keys_.end()) return Authenticity::kUnknownKey;
  const std::string text = SignedText(envelope.payload_type(), envelope.payload());
  return HasSigned(key->second.get(), text, envelope.signatures(0).sig()) ? Authenticity::kGenuine
                                                                          : Authenticity::kAltered;
}

std::vector<std::string> PublicKeys::ids() const {
  std::vector<std::string> ids;
  ids.reserve(keys_.size());
  for (const auto& [id, key] : keys_) ids.push_back(id);
  return ids;
}

bool PublicKeys::HasSignedHead(absl::string_view head, absl::string_view signature) const {
  return std::ranges::any_of(keys_, [&](const auto& entry) {
    return HasSigned(entry.second.get(), SignedHead(head), signature);
  });
}

}  // namespace sandy::evidence

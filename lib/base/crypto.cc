#include "lib/base/crypto.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

namespace sandy {
namespace {

void Require(bool ok) {
  if (ok) return;
  std::fputs("fatal: OpenSSL cannot hash or give random bytes\n", stderr);
  std::abort();
}

unsigned char* Bytes(std::string& data) { return reinterpret_cast<unsigned char*>(data.data()); }

const unsigned char* Bytes(absl::string_view data) {
  // To OpenSSL, a null key is not an empty one: it means that the last key stays.
  return reinterpret_cast<const unsigned char*>(data.empty() ? "" : data.data());
}

using MacContext = std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)>;

EVP_MAC_CTX* NewHmacContext() {
  const std::unique_ptr<EVP_MAC, decltype(&EVP_MAC_free)> mac(
      EVP_MAC_fetch(nullptr, "HMAC", nullptr), EVP_MAC_free);
  EVP_MAC_CTX* const context = mac ? EVP_MAC_CTX_new(mac.get()) : nullptr;
  std::string digest = "SHA256";
  const std::array parameters = {OSSL_PARAM_construct_utf8_string("digest", digest.data(), 0),
                                 OSSL_PARAM_construct_end()};
  Require(context != nullptr && EVP_MAC_init(context, Bytes(""), 0, parameters.data()) == 1);
  return context;
}

}  // namespace

Sha256::Sha256() : context_(EVP_MD_CTX_new(), EVP_MD_CTX_free) {
  // EVP_sha256() would look the algorithm up again each time, which costs more than a short hash.
  static const EVP_MD* const kAlgorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
  Require(context_ && EVP_DigestInit_ex(context_.get(), kAlgorithm, nullptr) == 1);
}

void Sha256::Update(absl::string_view data) {
  Require(EVP_DigestUpdate(context_.get(), data.data(), data.size()) == 1);
}

void Sha256::UpdateField(absl::string_view data) {
  Update(absl::StrCat(data.size(), ":"));
  Update(data);
}

std::string Sha256::FinishHex() {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  Require(EVP_DigestFinal_ex(context_.get(), Bytes(digest), nullptr) == 1);
  return absl::BytesToHexString(digest);
}

std::string Sha256Hex(absl::string_view data) {
  Sha256 hash;
  hash.Update(data);
  return hash.FinishHex();
}

std::string HmacSha256(absl::string_view key, absl::string_view data) {
  // Copying a context takes a fraction of the time of looking its algorithms up.
  static const EVP_MAC_CTX* const kUnkeyed = NewHmacContext();
  const MacContext context(EVP_MAC_CTX_dup(kUnkeyed), EVP_MAC_CTX_free);
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  size_t size = 0;
  Require(context && EVP_MAC_init(context.get(), Bytes(key), key.size(), nullptr) == 1 &&
          EVP_MAC_update(context.get(), Bytes(data), data.size()) == 1 &&
          EVP_MAC_final(context.get(), Bytes(digest), &size, digest.size()) == 1);
  return digest;
}

bool IsSha256(absl::string_view text) {
  return text.size() == 64 && std::ranges::all_of(text, absl::ascii_isxdigit);
}

std::string Sha256OfFiles(const std::map<std::string, std::string>& files) {
  Sha256 hash;
  for (const auto& [path, content] : files) {
    hash.UpdateField(path);
    hash.UpdateField(content);
  }
  return hash.FinishHex();
}

std::string RandomBytes(size_t count) {
  std::string bytes(count, '\0');
  Require(RAND_bytes(Bytes(bytes), static_cast<int>(count)) == 1);
  return bytes;
}

std::string RandomHex(size_t byte_count) { return absl::BytesToHexString(RandomBytes(byte_count)); }

std::string RandomUuid() {
  std::string bytes = RandomBytes(16);
  bytes[6] = static_cast<char>((bytes[6] & 0x0F) | 0x40);  // Version 4.
  bytes[8] = static_cast<char>((bytes[8] & 0x3F) | 0x80);  // The RFC 4122 variant.
  const std::string hex = absl::BytesToHexString(bytes);
  return absl::StrCat(hex.substr(0, 8), "-", hex.substr(8, 4), "-", hex.substr(12, 4), "-",
                      hex.substr(16, 4), "-", hex.substr(20));
}

}  // namespace sandy

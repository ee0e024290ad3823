// Hashes and randomness. These abort if OpenSSL fails, as no caller can go on without them.
#pragma once

#include <map>
#include <memory>
#include <string>

#include <absl/strings/string_view.h>

struct evp_md_ctx_st;

namespace sandy {

class Sha256 {
 public:
  Sha256();
  void Update(absl::string_view data);
  // Adds the length and then the data, so that no two sequences of fields hash alike.
  void UpdateField(absl::string_view data);
  // Lower-case hex. The hash takes no more data after this.
  std::string FinishHex();

 private:
  std::unique_ptr<evp_md_ctx_st, void (*)(evp_md_ctx_st*)> context_;
};

std::string Sha256Hex(absl::string_view data);

// The 32 bytes of the HMAC.
std::string HmacSha256(absl::string_view key, absl::string_view data);

// Whether `text` is 64 hex digits.
bool IsSha256(absl::string_view text);

// Hashes each path and its content in order, using UpdateField.
std::string Sha256OfFiles(const std::map<std::string, std::string>& files);

std::string RandomBytes(size_t count);
std::string RandomHex(size_t byte_count);
std::string RandomUuid();

}  // namespace sandy

// What a name, such as DB_PASSWORD or clientToken, says about the value that goes with it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace sandy::masking {

// From the least suspect to the most.
enum class NameKind : uint8_t {
  kExempt,        // The value is not even searched: a page token, or one of the plain_names.
  kPlain,         // A harmless name, such as SECRET_ARN. Only secrets inside are masked.
  kUnknown,       // No hint. A value that stands alone is masked if it looks random.
  kWeak,          // "key" or "seed": masked if the value looks like key material.
  kLogin,         // "auth": the same, or if it is a user's name with a password.
  kLikely,        // STRIPE_KEY: masked unless the value is a word, a number or a path.
  kCookie,        // The value is a list of pairs, each of which is judged as kLikely.
  kSecretOrName,  // DB_SECRET: masked unless the value looks like the name of a secret.
  kSecret,        // Masked unless the value is plainly a setting or a reference.
  kPassword,      // The same, and it may be digits alone or several words.
  kAlways,        // Always masked: one of the secret_names, or a field known to hold a secret.
};

// In a sentence, what follows a word such as "token" is usually more of the sentence.
inline NameKind InProse(NameKind kind) {
  return kind == NameKind::kAlways || kind < NameKind::kLikely ? kind : NameKind::kLikely;
}

// The words of a name in any case style, in lower case: "dbPassword2" has "db" and "password2".
std::vector<std::string> SplitWords(absl::string_view name);

// The built-in rules, with an operator's additions.
class Names {
 public:
  Names() = default;
  Names(const std::vector<std::string>& secret_names, const std::vector<std::string>& plain_names);

  NameKind Classify(absl::string_view name) const;

  // Each name that Classify puts above kUnknown holds one of these, in some letter case.
  std::vector<std::string> Stems() const;

  bool has_secret_names() const { return !secret_names_.empty(); }
  bool has_plain_names() const { return !plain_names_.empty(); }

 private:
  std::vector<std::vector<std::string>> secret_names_;
  std::vector<std::string> plain_names_;  // Each with its words joined.
};

}  // namespace sandy::masking

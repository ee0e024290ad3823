// Secrets whose values are known, such as those in the settings of a user's MCP server.
#pragma once

#include <string>
#include <vector>

#include "lib/masking/value_masker.h"

namespace sandy::masking {

// Masks given values wherever they appear: as they are, URL-encoded, or with backslash escapes. It
// only searches for plain strings, and applies no rule. Thread-safe.
class KnownSecrets {
 public:
  // A shorter value is ignored, as it would be found all over any text.
  static constexpr size_t kMinBytes = 4;

  KnownSecrets() = default;
  explicit KnownSecrets(const std::vector<std::string>& secrets);

  bool empty() const { return secrets_.empty(); }

  Masked Mask(absl::string_view text) const;

 private:
  std::vector<std::string> secrets_;
};

// The secrets among a program's settings. Each word is NAME=value, an argument or a URL; an option
// such as --token also names the word after it. Of a URL or a connection string, only the secret
// parts count.
std::vector<std::string> FindSettingSecrets(const std::vector<std::string>& words, Finder& finder);

// Finds more secrets in a variable whose value came from a secret store. The value counts as a
// secret whatever it looks like, unless it is a plain setting or `name` marks it as harmless, as
// AWS_REGION does. In a URL, each part that could be a token counts.
std::vector<std::string> FindSecretsOfValue(absl::string_view name, absl::string_view value,
                                            Finder& finder);

}  // namespace sandy::masking

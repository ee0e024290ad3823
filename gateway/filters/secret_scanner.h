// Keeps real secrets out of replies. A reply that shows any trace of one is withheld or cut off,
// never edited, since editing would have to find every copy.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gateway/http/message.h"

namespace sandy::gateway {

class SecretScanner {
 public:
  // Empty secrets are ignored. Of a JWT, only the parts that other tokens do not share count.
  explicit SecretScanner(const std::vector<std::string>& secrets = {});

  // Whether `text` holds a secret or a sizeable piece of one: as it is, in hex or in base64, in any
  // case, broken up by punctuation, or under URL, XML or JSON escapes.
  bool Reveals(absl::string_view text) const;

  // Returns the headers that reveal no secret.
  Headers SafeHeaders(const Headers& headers) const;

  // Whether `c` can be part of a secret that is written as one word, in any of those forms.
  bool MayBelong(char c) const;

 private:
  using Piece = unsigned __int128;  // Sixteen characters, so that a search is a shift and a lookup.

  void AddForms(absl::string_view part);
  void AddForm(absl::string_view form);
  bool RevealsPlainly(absl::string_view text) const;

  std::vector<std::string> secrets_;
  std::vector<Piece> pieces_;  // Sorted.
  std::vector<std::string> short_forms_;
};

// Scans a body that arrives in pieces. It holds back an unfinished word, which could be the start
// of a secret, and so delays no complete line of a live stream.
class StreamSecretScanner {
 public:
  explicit StreamSecretScanner(const SecretScanner& scanner) : scanner_(scanner) {}

  // What may go to the script now; or nothing if a secret showed, which must end the stream.
  std::optional<std::string> Pass(absl::string_view piece, bool last);

 private:
  const SecretScanner& scanner_;
  std::string recent_;  // The end of the body so far.
  size_t held_ = 0;     // How much of that has not been passed on.
};

// Whether a body is compressed, and so cannot be scanned.
bool IsEncoded(const Headers& headers);

}  // namespace sandy::gateway

#pragma once

#include <set>
#include <string>
#include <vector>

#include "sandyd/gateway/aws/catalog.h"
#include "sandyd/gateway/aws/sigv4.h"
#include "sandyd/gateway/message.h"

namespace sandy::gateway {

// Keeps real credentials out of replies. AWS's authentication errors quote the access key id and
// the whole canonical request, with its session token, as text and again in hex. A reply that
// shows any trace of them is withheld whole, since editing would have to find every copy.
class Screen {
 public:
  explicit Screen(const Keys& keys);

  // Whether `text` holds a credential or a sizeable piece of one: as it is, in hex or in base64,
  // in any case, broken up by punctuation, or under URL, XML or JSON escapes.
  bool Reveals(absl::string_view text) const;

  // Without those that reveal a credential.
  Headers SafeHeaders(const Headers& headers) const;

  // `error` with safe headers; or, if its body is revealing or encoded, a stand-in that has the
  // same status and code.
  Response SafeError(Protocol protocol, Response error) const;

 private:
  void AddForm(absl::string_view form);

  std::set<std::string, std::less<>> pieces_;
  std::vector<std::string> short_forms_;
};

}  // namespace sandy::gateway

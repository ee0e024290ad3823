// Receives the provider's redirect: from a browser on this machine, or pasted by a user whose
// browser is on another.
#pragma once

#include <functional>
#include <string>

#include <absl/time/time.h>

#include "client/oauth/url.h"
#include "lib/base/fd.h"

namespace sandy::oauth {

// Prints a line for the user.
using Say = std::function<void(const std::string&)>;

class RedirectReceiver {
 public:
  // Listens on loopback, at the port of `configured_uri`, or at a free one if that is empty. It
  // fails if the port is taken, since whoever has it would get the redirect.
  static absl::StatusOr<RedirectReceiver> Listen(const std::string& configured_uri);

  const std::string& uri() const { return uri_; }

  // Gives the query of the first redirect that has `state`, whether it comes to the port or as a
  // line of `input`. Any user of this machine can connect, so no other request ends the wait.
  absl::StatusOr<Form> Await(const std::string& state, int input, absl::Time deadline,
                             const Say& say) const;

 private:
  RedirectReceiver() = default;

  UniqueFd ipv4_;
  UniqueFd ipv6_;
  std::string uri_;
};

}  // namespace sandy::oauth

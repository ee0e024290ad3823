#pragma once

#include <optional>
#include <string>

#include <absl/time/time.h>

#include "client/oauth/url.h"
#include "mcp-http/request_context.h"

namespace sandy::front::pages {

// A cookie that a browser can read but not forge. Its key comes from the client secret, so every
// host can check it, and none keeps any state.
class SignedCookie {
 public:
  // It is valid only for this `name`, issuer, client and origin, and while `bound_to` is the same.
  SignedCookie(const RequestContext& context, const std::string& name, const std::string& bound_to);

  // The value of a Set-Cookie header. OUT_OF_RANGE if a browser would not keep so much.
  absl::StatusOr<std::string> Set(oauth::Form fields, absl::Time expiry) const;
  std::string Clear() const;

  struct Content {
    oauth::Form fields;
    absl::Time expiry;
    std::string form_token;  // A secret that goes with this one cookie, and does not reveal it.
  };
  // Nothing unless the request has the cookie, and it is genuine and has not expired.
  std::optional<Content> Read() const;

 private:
  std::string Sign(absl::string_view use, absl::string_view payload) const;
  std::string Header(const std::string& value, absl::Duration lifetime) const;

  const RequestContext& context_;
  const bool is_secure_;
  const std::string name_;
  const std::string key_;
};

// Takes the same time wherever they differ. An empty `expected` matches nothing.
bool IsSameSecret(absl::string_view expected, absl::string_view given);

}  // namespace sandy::front::pages

// Who is at a browser, as the cookie that they got on signing in has it.
#pragma once

#include <optional>
#include <string>

#include "client/oauth/url.h"
#include "mcp-http/request_context.h"

namespace sandy::front::pages {

inline constexpr const char* kFormTokenField = "csrf";

struct Person {
  v1::RemoteUser user;
  std::string form_token;  // Every form that they send must have it.
};

// Nothing unless the request has a valid cookie.
std::optional<Person> PersonOf(const RequestContext& context);

// Values for Set-Cookie. The cookie lasts as long as `user`'s token, and at most an hour.
absl::StatusOr<std::string> RememberPerson(const RequestContext& context,
                                           const v1::RemoteUser& user);
std::string ForgetPerson(const RequestContext& context);

// PERMISSION_DENIED unless `form` came from a page that Sandy gave to this person.
absl::Status CheckOwnForm(const RequestContext& context, const Person& person,
                          const oauth::Form& form);

// A request of a signed-in person, which has passed every check.
struct SignedInRequest : RequestContext {
  std::string Field(const std::string& name) const;

  Person person;
  std::string body;
  oauth::Form fields;  // Those of a GET's query, or of a POST's body.
};

}  // namespace sandy::front::pages

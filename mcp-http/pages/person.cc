#include "mcp-http/pages/person.h"

#include <algorithm>
#include <set>

#include <absl/strings/escaping.h>

#include "lib/base/crypto.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "mcp-http/pages/signed_cookie.h"
#include "policy/oidc.h"

namespace sandy::front::pages {
namespace {

// This bounds how long a person keeps a group that the provider has taken from them.
constexpr absl::Duration kLongestSignIn = absl::Hours(1);

// A cookie is small, so it has one bit for each group that the policy names. It is therefore valid
// only while that list, and the claims from which it was filled, stay the same.
SignedCookie PersonCookie(const RequestContext& context) {
  Sha256 claim_settings;
  claim_settings.UpdateField(context.settings.subject_claim());
  claim_settings.UpdateField(context.settings.pages_subject_claim());
  claim_settings.UpdateField(context.settings.name_claim());
  claim_settings.UpdateField(context.settings.groups_claim());
  for (const std::string& group : context.settings.groups()) claim_settings.UpdateField(group);
  return {context, "sandy", claim_settings.FinishHex()};
}

std::string PackGroups(const v1::FrontSettings& settings, const v1::RemoteUser& user) {
  const std::set<std::string> own(user.groups().begin(), user.groups().end());
  std::string bits((settings.groups_size() + 7) / 8, '\0');
  for (int i = 0; i < settings.groups_size(); ++i) {
    if (own.contains(settings.groups(i))) bits[i / 8] = static_cast<char>(bits[i / 8] | 1 << i % 8);
  }
  return absl::WebSafeBase64Escape(bits);
}

bool UnpackGroups(const v1::FrontSettings& settings, const std::string& packed,
                  v1::RemoteUser& user) {
  std::string bits;
  if (!absl::WebSafeBase64Unescape(packed, &bits) ||
      std::ssize(bits) != (settings.groups_size() + 7) / 8) {
    return false;
  }
  for (int i = 0; i < settings.groups_size(); ++i) {
    if ((bits[i / 8] & 1 << i % 8) != 0) user.add_groups(settings.groups(i));
  }
  return true;
}

}  // namespace

std::optional<Person> PersonOf(const RequestContext& context) {
  const std::optional<SignedCookie::Content> cookie = PersonCookie(context).Read();
  if (!cookie) return std::nullopt;
  Person person = {.form_token = cookie->form_token};
  person.user.set_issuer(context.settings.issuer());
  person.user.set_subject(oauth::FieldOf(cookie->fields, "subject"));
  person.user.set_name(oauth::FieldOf(cookie->fields, "name"));
  person.user.set_expires_at_ms(absl::ToUnixMillis(cookie->expiry));
  if (!UnpackGroups(context.settings, oauth::FieldOf(cookie->fields, "groups"), person.user)) {
    return std::nullopt;
  }
  return person;
}

absl::StatusOr<std::string> RememberPerson(const RequestContext& context,
                                           const v1::RemoteUser& user) {
  return PersonCookie(context).Set(
      {{"subject", user.subject()},
       {"name", policy::IsClaimText(user.name()) ? user.name() : ""},
       {"groups", PackGroups(context.settings, user)},
       {"id", RandomHex(16)}},  // So that each sign-in has a form token of its own.
      std::min(absl::FromUnixMillis(user.expires_at_ms()), After(kLongestSignIn)));
}

std::string ForgetPerson(const RequestContext& context) { return PersonCookie(context).Clear(); }

absl::Status CheckOwnForm(const RequestContext& context, const Person& person,
                          const oauth::Form& form) {
  if (context.request().Header("origin") == context.origin &&
      IsSameSecret(person.form_token, oauth::FieldOf(form, kFormTokenField))) {
    return absl::OkStatus();
  }
  return absl::PermissionDeniedError(
      "nothing was done, because this form is not from your present sign-in; open the page again");
}

std::string SignedInRequest::Field(const std::string& name) const {
  return ToValidUtf8(oauth::FieldOf(fields, name));
}

}  // namespace sandy::front::pages

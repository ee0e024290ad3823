#include "mcp-http/pages/sign_in.h"

#include <algorithm>

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>

#include "client/common/json.h"
#include "client/oauth/flows.h"
#include "lib/base/crypto.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "mcp-http/auth/claims.h"
#include "mcp-http/pages/layout.h"
#include "mcp-http/pages/paths.h"
#include "mcp-http/pages/person.h"
#include "mcp-http/pages/signed_cookie.h"

namespace sandy::front::pages {
namespace {

constexpr absl::Duration kLongestAttempt = absl::Minutes(15);
// Even with every byte escaped, this fits in the cookie.
constexpr size_t kMaxReturnBytes = 800;

SignedCookie AttemptCookie(const RequestContext& context) { return {context, "sandy-sign-in", ""}; }

absl::StatusOr<std::shared_ptr<const Provider::Published>> EndpointsOf(
    const RequestContext& context, Provider& provider) {
  ASSIGN_OR_RETURN(auto published, provider.Get(context.settings));
  if (!published->authorization_endpoint.empty() && !published->token_endpoint.empty()) {
    return published;
  }
  return absl::UnavailableError(
      "the sign-in provider publishes no authorization_endpoint or token_endpoint with https");
}

std::string ScopeOf(const v1::FrontSettings& settings) {
  std::string scope = "openid";
  for (const std::string& more : settings.pages_scopes()) {
    if (more != "openid") absl::StrAppend(&scope, " ", more);
  }
  return scope;
}

absl::StatusOr<std::string> FetchIdToken(const RequestContext& context,
                                         const Provider::Published& published,
                                         const std::string& code, const std::string& verifier) {
  const std::string& id = context.settings.pages_client_id();
  const std::string& secret = context.settings.pages_client_secret();
  oauth::Form form = {{"grant_type", "authorization_code"},
                      {"code", code},
                      {"code_verifier", verifier},
                      {"redirect_uri", context.origin + kSignedInPath}};
  client::HttpRequest request = {
      .method = "POST",
      .url = published.token_endpoint,
      .headers = {"Content-Type: application/x-www-form-urlencoded", "Accept: application/json"}};
  const mcp::Json& methods =
      mcp::Member(published.document, "token_endpoint_auth_methods_supported");
  if (!methods.is_array() || std::ranges::count(methods, mcp::Json("client_secret_basic")) > 0) {
    request.headers.push_back(
        "Authorization: Basic " +
        absl::Base64Escape(absl::StrCat(oauth::FormEscape(id), ":", oauth::FormEscape(secret))));
  } else {
    form.insert({{"client_id", id}, {"client_secret", secret}});
  }
  request.body = oauth::EncodeForm(form);
  const absl::StatusOr<client::HttpReply> reply =
      Provider::Send(context.settings, std::move(request));
  RETURN_IF_ERROR(Annotate(reply.status(), "the sign-in provider does not answer"));
  const client::Json answer = client::ParseJson(reply->body);
  std::string token = client::StringMember(answer, "id_token");
  if (reply->status == 200 && !token.empty()) return token;
  const std::string error = client::StringMember(answer, "error");
  return absl::PermissionDeniedError(absl::StrCat(
      "the provider gave no ID token: its status was ", reply->status, ", and its error ",
      Quote(error),
      error == "invalid_client" ? "; an operator must check the client id and secret in oidc.pages"
                                : ""));
}

// What OpenID Connect asks of an ID token, besides what UserOf checks of every token.
absl::Status CheckIdToken(const SignedToken& token, const std::string& client_id,
                          const std::string& nonce) {
  if (!IsSameSecret(nonce, client::StringMember(token.claims, "nonce"))) {
    return absl::UnauthenticatedError("the ID token is from another sign-in");
  }
  const bool must_name_client =
      token.claims.contains("azp") || mcp::Member(token.claims, "aud").size() > 1;
  if (must_name_client && client::StringMember(token.claims, "azp") != client_id) {
    return absl::UnauthenticatedError("the ID token was issued to another client");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<http::Response> StartSignIn(const RequestContext& context, Provider& provider) {
  ASSIGN_OR_RETURN(const auto published, EndpointsOf(context, provider));
  const std::string state = RandomHex(16);
  const std::string nonce = RandomHex(16);
  const std::string verifier = RandomHex(32);
  const std::string target = context.request().Target();
  ASSIGN_OR_RETURN(const std::string cookie,
                   AttemptCookie(context).Set(
                       {{"state", state},
                        {"nonce", nonce},
                        {"verifier", verifier},
                        {"target", target.size() <= kMaxReturnBytes ? target : kStartPath}},
                       After(kLongestAttempt)));
  const oauth::Form request = {{"response_type", "code"},
                               {"client_id", context.settings.pages_client_id()},
                               {"redirect_uri", context.origin + kSignedInPath},
                               {"scope", ScopeOf(context.settings)},
                               {"state", state},
                               {"nonce", nonce},
                               {"code_challenge", oauth::ChallengeFor(verifier)},
                               {"code_challenge_method", "S256"}};
  ASSIGN_OR_RETURN(oauth::Url page, oauth::Url::Parse(published->authorization_endpoint));
  absl::StrAppend(&page.query, page.query.empty() ? "" : "&", oauth::EncodeForm(request));
  return Redirect(page.Text()).With("Set-Cookie", cookie);
}

absl::StatusOr<http::Response> FinishSignIn(const RequestContext& context, Provider& provider) {
  const oauth::Form redirect = oauth::DecodeForm(context.request().query);
  const SignedCookie attempt_cookie = AttemptCookie(context);
  const std::optional<SignedCookie::Content> attempt = attempt_cookie.Read();
  if (!attempt ||
      !IsSameSecret(oauth::FieldOf(attempt->fields, "state"), oauth::FieldOf(redirect, "state"))) {
    return absl::UnauthenticatedError(
        "this is not the sign-in that this browser began last, or it took too long");
  }
  const auto kept = [&attempt](const char* name) { return oauth::FieldOf(attempt->fields, name); };

  ASSIGN_OR_RETURN(const auto published, EndpointsOf(context, provider));
  const bool sends_issuer =
      mcp::Member(published->document, "authorization_response_iss_parameter_supported") == true;
  ASSIGN_OR_RETURN(
      const std::string code,
      oauth::CodeIn(redirect, {.issuer = context.settings.issuer(), .sends_issuer = sends_issuer}));
  ASSIGN_OR_RETURN(const std::string text,
                   FetchIdToken(context, *published, code, kept("verifier")));

  const std::string& client_id = context.settings.pages_client_id();
  ASSIGN_OR_RETURN(const SignedToken token, provider.Verify(context.settings, text));
  ASSIGN_OR_RETURN(const v1::RemoteUser user,
                   UserOf(token, context.settings, client_id, absl::Now()));
  RETURN_IF_ERROR(CheckIdToken(token, client_id, kept("nonce")));

  ASSIGN_OR_RETURN(const std::string cookie, RememberPerson(context, user));
  // A target starts with "/", so after the origin it cannot lead to another site.
  return Redirect(context.origin + kept("target"))
      .With("Set-Cookie", cookie)
      .With("Set-Cookie", attempt_cookie.Clear());
}

}  // namespace sandy::front::pages

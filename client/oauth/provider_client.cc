#include "client/oauth/provider_client.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/cord.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"
#include "lib/base/time.h"
#include "policy/mcp_headers.h"

namespace sandy::oauth {
namespace {

using client::Json;
using client::StringMember;

constexpr absl::string_view kErrorCodePayload = "sandy/oauth-error";
// A run keeps the token that it starts with, so it should start with one that will last.
constexpr int64_t kRenewEarlySeconds = 600;

// A model may read this error, and a provider's description may quote the request with its secrets.
// So it has only the code, and only if that looks like one.
absl::Status RefusalOf(const Url& url, long status, const Json& reply) {
  constexpr size_t kMaxCodeBytes = 40;
  std::string code = StringMember(reply, "error");
  const auto in_code = [](char c) { return absl::ascii_islower(c) || c == '_'; };
  if (code.size() > kMaxCodeBytes || !std::ranges::all_of(code, in_code)) code.clear();
  absl::Status refusal = absl::AbortedError(
      absl::StrCat(url.Origin(), " answered HTTP ", status, code.empty() ? "" : ", ", code));
  refusal.SetPayload(kErrorCodePayload, absl::Cord(code));
  return refusal;
}

// Some providers report an error with the status 200.
bool IsSuccess(long status, const Json& reply) {
  return status / 100 == 2 && StringMember(reply, "error").empty();
}

}  // namespace

std::string ErrorCodeOf(const absl::Status& failure) {
  return std::string(failure.GetPayload(kErrorCodePayload).value_or(absl::Cord()));
}

int64_t SecondsMember(const Json& object, const char* key) {
  constexpr double kMaxSeconds = 1e9;
  double seconds = 0;
  if (const auto member = object.find(key); member != object.end() && member->is_number()) {
    seconds = member->get<double>();
  } else if (!absl::SimpleAtod(StringMember(object, key), &seconds)) {
    return 0;
  }
  return seconds > 0 ? static_cast<int64_t>(std::min(seconds, kMaxSeconds)) : 0;
}

absl::Status ProviderClient::Register(const std::string& endpoint,
                                      const std::string& redirect_uri) {
  const bool is_device = redirect_uri.empty();
  Json wanted = {{"client_name", "Sandy"},
                 {"application_type", "native"},
                 {"token_endpoint_auth_method", login_.auth_method},
                 {"grant_types",
                  Json::array({is_device ? kDeviceGrant : "authorization_code", "refresh_token"})},
                 {"response_types", is_device ? Json::array() : Json::array({"code"})},
                 {"redirect_uris", is_device ? Json::array() : Json::array({redirect_uri})}};
  ASSIGN_OR_RETURN(const Url url, Url::Parse(endpoint));
  client::HttpRequest request = {
      .method = "POST", .headers = {"Content-Type: application/json", "Accept: application/json"}};
  const auto send = [&] {
    request.body = client::DumpJson(wanted);
    return web_.Send(url, request);
  };
  // Some providers let a client ask only for the scopes that it registered, and others refuse to
  // register any that belong to a resource.
  if (!login_.scope.empty()) wanted["scope"] = login_.scope;
  ASSIGN_OR_RETURN(client::HttpReply reply, send());
  if (reply.status == 400 && wanted.erase("scope") > 0) {
    ASSIGN_OR_RETURN(reply, send());
  }

  const Json given = client::ParseJson(reply.body);
  login_.client_id = StringMember(given, "client_id");
  if (!IsSuccess(reply.status, given) || login_.client_id.empty()) {
    const std::string description = StringMember(given, "error_description");
    return absl::AbortedError(absl::StrCat(
        "Sandy could not register itself: ", RefusalOf(url, reply.status, given).message(),
        description.empty() ? "" : ": " + Quote(description),
        "; register a client with the provider, and put its id in auth.client_id"));
  }
  login_.client_secret = StringMember(given, "client_secret");
  if (std::string method = StringMember(given, "token_endpoint_auth_method"); !method.empty()) {
    login_.auth_method = std::move(method);
  }
  return absl::OkStatus();
}

absl::StatusOr<Json> ProviderClient::Post(const std::string& endpoint, Form form) {
  std::string secret = login_.client_secret;
  if (!login_.secret_variable.empty()) {
    secret = client::Variable(environment_, login_.secret_variable);
    if (secret.empty()) {
      return absl::PermissionDeniedError(
          absl::StrCat("the environment variable ", Printable(login_.secret_variable),
                       " is unset or empty, and auth.client_secret needs it"));
    }
  }
  client::HttpRequest request = {
      .method = "POST",
      .headers = {"Content-Type: application/x-www-form-urlencoded", "Accept: application/json"}};
  if (login_.auth_method == "client_secret_basic" && !secret.empty()) {
    request.headers.push_back(
        "Authorization: Basic " +
        absl::Base64Escape(absl::StrCat(FormEscape(login_.client_id), ":", FormEscape(secret))));
  } else {
    form["client_id"] = login_.client_id;
    form["client_secret"] = secret;
  }
  request.body = EncodeForm(form);
  ASSIGN_OR_RETURN(const Url url, Url::Parse(endpoint));
  ASSIGN_OR_RETURN(const client::HttpReply reply, web_.Send(url, std::move(request)));
  Json answer = client::ParseJson(reply.body);
  if (!IsSuccess(reply.status, answer)) return RefusalOf(url, reply.status, answer);
  return answer;
}

absl::Status ProviderClient::RequestTokens(Form grant) {
  grant["resource"] = login_.resource;
  const int64_t asked_at = NowMs();
  ASSIGN_OR_RETURN(const Json given, Post(login_.token_endpoint, std::move(grant)));
  const std::string token = StringMember(given, "access_token");
  if (token.empty() || !policy::CheckMcpHeaderValue("Bearer " + token).ok()) {
    return absl::AbortedError("the provider gave no access token that fits in a header");
  }
  if (absl::EqualsIgnoreCase(StringMember(given, "token_type"), "DPoP")) {
    return absl::AbortedError("the provider gave a DPoP token, and Sandy sends only bearer tokens");
  }
  login_.access_token = token;
  // A provider that does not rotate its refresh tokens need not repeat them.
  if (std::string next = StringMember(given, "refresh_token"); !next.empty()) {
    login_.refresh_token = std::move(next);
  }
  const int64_t lifetime_ms = SecondsMember(given, "expires_in") * 1000;
  login_.expires_at_ms = lifetime_ms > 0 ? asked_at + lifetime_ms : 0;
  login_.renew_at_ms = login_.expires_at_ms - std::min(kRenewEarlySeconds * 1000, lifetime_ms / 2);
  return absl::OkStatus();
}

absl::Status ProviderClient::Renew() {
  if (login_.HasUser()) {
    return RequestTokens(
        {{"grant_type", "refresh_token"}, {"refresh_token", login_.refresh_token}});
  }
  return RequestTokens({{"grant_type", "client_credentials"}, {"scope", login_.scope}});
}

absl::Status ProviderClient::Revoke() {
  if (login_.revocation_endpoint.empty()) {
    return absl::UnimplementedError("Sandy knows of no revocation endpoint for its provider");
  }
  const auto revoke = [this](const std::string& token, const char* kind) {
    if (token.empty()) return absl::OkStatus();
    return Post(login_.revocation_endpoint, {{"token", token}, {"token_type_hint", kind}}).status();
  };
  absl::Status revoked = revoke(login_.refresh_token, "refresh_token");
  revoked.Update(revoke(login_.access_token, "access_token"));
  return revoked;
}

}  // namespace sandy::oauth

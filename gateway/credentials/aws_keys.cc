#include "gateway/credentials/aws_keys.h"

#include <algorithm>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "gateway/aws/clock.h"
#include "gateway/aws/documents.h"
#include "gateway/aws/errors.h"
#include "gateway/aws/sigv4.h"
#include "gateway/upstream_connection.h"
#include "lib/base/aws_hosts.h"

namespace sandy::gateway {
namespace {

constexpr size_t kMaxKeysReplyBytes = 64 * kKiB;
constexpr int kStsAttempts = 3;
constexpr std::chrono::milliseconds kStsRetryPause{300};
constexpr const char* kInstanceRolesPath = "/latest/meta-data/iam/security-credentials/";

using DocumentReader = absl::Status (*)(absl::string_view, const FieldVisitor&);

// STS answers in XML and the metadata service in JSON, with the same names but for the token's.
absl::StatusOr<Credentials> KeysInReply(absl::string_view body, DocumentReader read,
                                        const char* token_name) {
  std::map<std::string, std::string> values;
  const absl::Status parsed = read(body, [&values](const Field& field) {
    if (field.is_key) return;
    absl::StrAppend(&values[std::string(field.name())], absl::StripAsciiWhitespace(field.value));
  });
  Credentials keys;
  keys.set_access_key_id(values["accesskeyid"]);
  keys.set_secret_access_key(values["secretaccesskey"]);
  keys.set_session_token(values[token_name]);
  // They go into the headers of the next request.
  const std::string all = keys.access_key_id() + keys.secret_access_key() + keys.session_token();
  absl::Time expiry;
  if (!parsed.ok() || keys.access_key_id().empty() || keys.secret_access_key().empty() ||
      !std::ranges::all_of(all, absl::ascii_isgraph) ||
      !absl::ParseTime(absl::RFC3339_full, values["expiration"], &expiry, nullptr)) {
    return absl::UnavailableError("its reply does not hold keys and the time when they expire");
  }
  keys.set_expires_at_ms(absl::ToUnixMillis(expiry));
  return keys;
}

Task<absl::StatusOr<Response>> SendForKeys(const SharedState& shared, const Upstream& upstream,
                                           const Request& request) {
  UpstreamRoute route;
  route.upstream = upstream;
  route.certified_name = upstream.host();
  UpstreamConnection connection(shared);
  Response reply;
  const absl::Status sent = co_await connection.Fetch(route, request, kMaxKeysReplyBytes, reply);
  CO_RETURN_IF_ERROR(sent);
  co_return reply;
}

// With no `token`, it asks for one. There is no fallback to IMDSv1.
Task<absl::StatusOr<std::string>> AskInstance(const SharedState& shared, const Upstream& service,
                                              std::string path, std::string token) {
  Request request;
  request.method = token.empty() ? "PUT" : "GET";
  request.path = std::move(path);
  const ServerAddress address = {service.host(), service.port(), service.tls()};
  request.headers.Add("host", address.HostHeader());
  if (token.empty()) {
    request.headers.Add("x-aws-ec2-metadata-token-ttl-seconds", "60");
    request.headers.Add("content-length", "0");
  } else {
    request.headers.Add("x-aws-ec2-metadata-token", token);
  }
  const absl::StatusOr<Response> reply = co_await SendForKeys(shared, service, request);
  CO_RETURN_IF_ERROR(reply.status());
  const std::string text(absl::StripAsciiWhitespace(reply->body));
  if (reply->status == 200 && !text.empty()) co_return text;
  co_return absl::UnavailableError(
      absl::StrCat("it answered ", reply->status, " to a ", request.method, " of ", request.path,
                   "; check that the instance has a role, and that IMDSv2 is enabled"));
}

Task<absl::StatusOr<Credentials>> FetchInstanceKeys(const SharedState& shared,
                                                    const Upstream& service) {
  auto asking_token = AskInstance(shared, service, "/latest/api/token", "");
  const absl::StatusOr<std::string> token = co_await std::move(asking_token);
  CO_RETURN_IF_ERROR(token.status());
  if (!std::ranges::all_of(*token, absl::ascii_isgraph)) {
    co_return absl::UnavailableError("its token is not one word of ASCII");
  }
  auto asking_role = AskInstance(shared, service, kInstanceRolesPath, *token);
  const absl::StatusOr<std::string> role = co_await std::move(asking_role);
  CO_RETURN_IF_ERROR(role.status());
  // These are the characters of a role's name, none of which a path needs to escape.
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("+=,.@_-", c);
  };
  if (!std::ranges::all_of(*role, is_allowed)) {
    co_return absl::UnavailableError("its reply is not the name of one role");
  }
  auto asking_keys = AskInstance(shared, service, kInstanceRolesPath + *role, *token);
  const absl::StatusOr<std::string> document = co_await std::move(asking_keys);
  CO_RETURN_IF_ERROR(document.status());
  co_return KeysInReply(*document, ReadJson, "token");
}

struct StsCall {
  std::string action;
  std::string role_arn;
  Query parameters;
  std::optional<Keys> signer;
  const char* remedy;  // For a refusal.
};

Request FormatStsCall(const FetchCredentials::AwsKeys& wanted, const StsCall& call,
                      absl::Time now) {
  Query form = {{"Action", call.action},
                {"Version", "2011-06-15"},
                {"RoleArn", call.role_arn},
                {"RoleSessionName", wanted.session_name()}};
  form.insert(form.end(), call.parameters.begin(), call.parameters.end());
  Request request = {.method = "POST", .path = "/", .body = FormatQuery(form)};
  request.headers.Add("host", AwsHost("sts", wanted.region()));
  request.headers.Add("user-agent", "sandy");
  request.headers.Add("content-type", "application/x-www-form-urlencoded");
  request.headers.Add("content-length", absl::StrCat(request.body.size()));
  if (call.signer) {
    Resign(request, {.region = wanted.region(), .signing_name = "sts"}, /*raw_path=*/false,
           *call.signer, now);
  }
  return request;
}

// Like an SDK, tries again after a failure that may pass, or that clock skew may have caused.
Task<absl::StatusOr<Response>> SendToSts(const SharedState& shared,
                                         const FetchCredentials::AwsKeys& wanted,
                                         const StsCall& call) {
  AwsClock clock;
  Signal pause(shared.executor);
  for (int attempt = 1;; ++attempt) {
    const absl::Duration offset = clock.Offset();
    const absl::Time signed_at = clock.Now();
    const Request request = FormatStsCall(wanted, call, signed_at);
    absl::StatusOr<Response> reply = co_await SendForKeys(shared, wanted.sts(), request);
    bool may_pass = absl::IsUnavailable(reply.status());
    if (reply.ok() && reply->status != 200) {
      clock.Learn(reply->headers, signed_at);
      const std::string code = ErrorCode(*reply);
      may_pass = reply->status >= 500 || code == "Throttling" || code == "IDPCommunicationError" ||
                 clock.Offset() != offset;
    }
    if (!may_pass || attempt == kStsAttempts) co_return reply;
    co_await pause.Wait(kStsRetryPause * attempt);
  }
}

Task<absl::StatusOr<Credentials>> AssumeWithSts(const SharedState& shared,
                                                const FetchCredentials::AwsKeys& wanted,
                                                const StsCall& call) {
  const std::string name =
      absl::StrCat("sts:", call.action, " of ", call.role_arn, " for ", wanted.session_name());
  const absl::StatusOr<Response> reply = co_await SendToSts(shared, wanted, call);
  CO_RETURN_IF_ERROR(Annotate(reply.status(), name));
  if (reply->status != 200) {
    // STS's own message is left out, since it can quote the request, with its token.
    co_return absl::UnavailableError(
        absl::StrCat(name, " answered ", reply->status, " ", ErrorCode(*reply), "; ",
                     reply->status / 100 == 4 ? call.remedy : "try again later"));
  }
  absl::StatusOr<Credentials> keys = KeysInReply(reply->body, ReadXml, "sessiontoken");
  CO_RETURN_IF_ERROR(Annotate(keys.status(), name));
  co_return keys;
}

StsCall WebIdentityCall(const FetchCredentials::WebIdentity& identity) {
  return {.action = "AssumeRoleWithWebIdentity",
          .role_arn = identity.role_arn(),
          .parameters = {{"WebIdentityToken", identity.token()}},
          .remedy =
              "check that the token is current, and that the role's trust policy names its "
              "issuer, audience and subject"};
}

StsCall AssumeRoleCall(const FetchCredentials::Role& role, const Credentials& keys) {
  StsCall call = {
      .action = "AssumeRole",
      .role_arn = role.arn(),
      .signer = Keys{keys.access_key_id(), keys.secret_access_key(), keys.session_token()},
      .remedy =
          "check that these credentials are valid and may assume the role, and that its "
          "trust policy accepts them and the external_id"};
  if (!role.external_id().empty()) call.parameters.push_back({"ExternalId", role.external_id()});
  return call;
}

}  // namespace

Task<absl::StatusOr<Credentials>> FetchAwsKeys(const SharedState& shared,
                                               const FetchCredentials::AwsKeys& wanted) {
  absl::StatusOr<Credentials> keys = wanted.keys();
  if (wanted.has_instance_metadata()) {
    keys = co_await FetchInstanceKeys(shared, wanted.instance_metadata());
    CO_RETURN_IF_ERROR(Annotate(keys.status(), "the instance's metadata service"));
  } else if (wanted.has_web_identity()) {
    const StsCall call = WebIdentityCall(wanted.web_identity());
    keys = co_await AssumeWithSts(shared, wanted, call);
  }
  if (keys.ok() && wanted.has_role()) {
    const StsCall call = AssumeRoleCall(wanted.role(), *keys);
    keys = co_await AssumeWithSts(shared, wanted, call);
  }
  co_return keys;
}

}  // namespace sandy::gateway

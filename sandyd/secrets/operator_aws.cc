#include "sandyd/secrets/operator_aws.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "lib/base/aws_hosts.h"
#include "lib/base/capture.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/names.h"
#include "lib/base/trusted_path.h"
#include "lib/credentials/answers.h"
#include "policy/grant_credentials.h"
#include "sandyd/gateways/upstream.h"
#include "sandyd/runs/credentials.h"
#include "sandyd/secrets/command_notes.h"
#include "sandyd/secrets/secret_file.h"

namespace sandy {
namespace {

constexpr absl::Duration kCommandTime = absl::Seconds(30);
constexpr size_t kMaxAnswerBytes = 16 * kKiB;
constexpr const char* kEc2MetadataUrl = "http://169.254.169.254";

absl::StatusOr<OperatorAws::Fetched> Parse(const std::string& text) {
  const auto answer = nlohmann::ordered_json::parse(text, nullptr, /*allow_exceptions=*/false);
  ASSIGN_OR_RETURN(const v1::AwsCredentials keys, ParseAwsKeys(answer, "SessionToken"));
  return OperatorAws::Fetched{keys, StaleAt(keys.expires_at_ms())};
}

absl::StatusOr<OperatorAws::Fetched> RunCommand(const std::vector<std::string>& command,
                                                const std::function<bool()>& abandoned,
                                                Captured& printed) {
  RETURN_IF_ERROR(OpenTrusted(command[0]).status());
  RETURN_IF_ERROR(
      Annotate(CaptureForLog(command, {"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=/root"},
                             {kCommandTime, kMaxAnswerBytes, abandoned}, printed),
               command[0]));
  if (printed.exit_code == 0) return Parse(printed.out);
  return absl::InternalError(absl::StrCat(command[0], " exited with status ", printed.exit_code));
}

MaskText MaskerOf(GatewayLink& gateway) {
  return [&gateway](std::string text,
                    const std::vector<std::string>& known) -> absl::StatusOr<std::string> {
    gateway::MaskTexts request;
    request.set_rules(gateway::MaskTexts::ALL);
    request.mutable_known_secrets()->Assign(known.begin(), known.end());
    ASSIGN_OR_RETURN(MaskedTexts masked, gateway.Mask(std::move(request), std::move(text)));
    return std::move(masked.texts);
  };
}

void LogNotes(const std::string& program, const Captured& printed, const MaskText& mask) {
  if (printed.err.empty()) return;
  const v1::AwsCredentials keys = Parse(printed.out).value_or(OperatorAws::Fetched()).value;
  Log(absl::StrCat(program, ": ",
                   NotesForLog(printed, {keys.secret_access_key(), keys.session_token()}, mask)));
}

// STS is reached in the same way as by a script of the grant.
absl::StatusOr<gateway::Upstream> StsUpstream(const v1::AwsGrant& aws, const std::string& region) {
  if (!aws.endpoint_override().empty()) {
    ASSIGN_OR_RETURN(const auto endpoint, policy::Endpoint::Parse(aws.endpoint_override()));
    return ToDirectUpstream(endpoint);
  }
  gateway::Upstream sts = ToUpstream({.tls = true, .host = AwsHost("sts", region), .port = 443});
  sts.set_aws_endpoint(true);
  *sts.mutable_private_cidrs() = aws.private_cidrs();
  return sts;
}

absl::Status SetKeySource(const v1::OperatorCredentials& source, const v1::AwsCredentials& stored,
                          gateway::FetchCredentials::AwsKeys& wanted) {
  if (source.has_web_identity()) {
    wanted.mutable_web_identity()->set_role_arn(source.web_identity().role_arn());
    ASSIGN_OR_RETURN(*wanted.mutable_web_identity()->mutable_token(),
                     ReadProjectedToken(source.web_identity().token_file()));
  } else if (source.has_instance_role()) {
    const std::string& url = source.instance_role().endpoint();
    ASSIGN_OR_RETURN(const auto service,
                     policy::Endpoint::Parse(url.empty() ? kEc2MetadataUrl : url));
    *wanted.mutable_instance_metadata() = ToDirectUpstream(service);
  } else {
    ASSIGN_OR_RETURN(const gateway::AwsIdentity identity, ToIdentity("", stored));
    *wanted.mutable_keys() = identity.credentials();
  }
  return absl::OkStatus();
}

// The account of the last role that is assumed, or an empty one.
std::string AccountOfRole(const v1::OperatorCredentials& source) {
  const std::vector<std::string> parts = absl::StrSplit(
      source.role_arn().empty() ? source.web_identity().role_arn() : source.role_arn(), ':');
  return parts.size() > 4 ? parts[4] : "";
}

}  // namespace

absl::StatusOr<OperatorAws::Fetched> OperatorAws::Fetch(const v1::OperatorCredentials& source,
                                                        const CredentialUser& user) {
  absl::StatusOr<Fetched> fetched = FetchFromSource(source, user);
  RETURN_IF_ERROR(
      HideFromUser(fetched.status(), "the grant's credentials \"" + source.name() + "\""));
  return fetched;
}

absl::StatusOr<OperatorAws::Fetched> OperatorAws::FetchFromSource(
    const v1::OperatorCredentials& source, const CredentialUser& user) {
  if (source.has_web_identity() || source.has_instance_role()) {
    return FetchFromAws(source, v1::AwsCredentials(), user);
  }
  Fetched stored;
  if (source.file().empty()) {
    ASSIGN_OR_RETURN(stored, FetchByCommand(source, user));
  } else {
    ASSIGN_OR_RETURN(const std::string text, ReadSecretFile(source.file()));
    ASSIGN_OR_RETURN(stored, Parse(text));
  }
  if (source.role_arn().empty()) return stored;
  return FetchFromAws(source, stored.value, user);
}

absl::StatusOr<OperatorAws::Fetched> OperatorAws::FetchByCommand(
    const v1::OperatorCredentials& source, const CredentialUser& user) {
  Captured printed;
  absl::StatusOr<Fetched> fetched =
      command_answers_.Get(source.SerializeAsString(), user.abandoned, [&] {
        return RunCommand({source.command().begin(), source.command().end()}, user.abandoned,
                          printed);
      });
  // Only now, because other users must not wait while this user's gateway masks the notes.
  LogNotes(source.command(0), printed, MaskerOf(user.gateway));
  return fetched;
}

absl::StatusOr<OperatorAws::Fetched> OperatorAws::FetchFromAws(
    const v1::OperatorCredentials& source, const v1::AwsCredentials& stored,
    const CredentialUser& user) {
  gateway::FetchCredentials request;
  gateway::FetchCredentials::AwsKeys& wanted = *request.mutable_aws_keys();
  RETURN_IF_ERROR(SetKeySource(source, stored, wanted));
  if (!source.role_arn().empty()) {
    wanted.mutable_role()->set_arn(source.role_arn());
    wanted.mutable_role()->set_external_id(source.external_id());
  }
  wanted.set_session_name(policy::RoleSessionName(user.subject.uid, user.subject.user));
  wanted.set_region(source.region().empty() ? Region::Default().str() : source.region());
  ASSIGN_OR_RETURN(*wanted.mutable_sts(), StsUpstream(user.aws, wanted.region()));

  ASSIGN_OR_RETURN(const auto answer, fetcher_.Fetch(request, user));
  const gateway::Credentials& keys = answer.value.aws_keys();
  Fetched fetched = {.stale_at = answer.stale_at};
  fetched.value.set_access_key_id(keys.access_key_id());
  fetched.value.set_secret_access_key(keys.secret_access_key());
  fetched.value.set_session_token(keys.session_token());
  fetched.value.set_expires_at_ms(keys.expires_at_ms());
  fetched.value.set_account_id(AccountOfRole(source));
  return fetched;
}

}  // namespace sandy

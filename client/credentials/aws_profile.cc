#include "client/credentials/aws_profile.h"

#include <algorithm>
#include <array>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "client/common/json.h"
#include "client/credentials/helper.h"
#include "lib/base/text.h"
#include "lib/credentials/answers.h"

namespace sandy::client {
namespace {

// Settings that take precedence over any keys in the profile.
constexpr std::array kRoleSettings = {"role_arn", "web_identity_token_file", "sso_account_id",
                                      "sso_role_name"};
constexpr std::array kKeyVariables = {
    "AWS_ACCESS_KEY_ID",  "AWS_SECRET_ACCESS_KEY",      "AWS_SESSION_TOKEN",
    "AWS_SECURITY_TOKEN", "AWS_CREDENTIAL_EXPIRATION",  "AWS_ACCOUNT_ID",
    "AWS_ROLE_ARN",       "AWS_WEB_IDENTITY_TOKEN_FILE"};
constexpr absl::string_view kNeedsCli =
    "needs the AWS CLI, version 2.9 or later: install it, or add its folder to PATH";

// Takes all the keys from one section, so that an id is never paired with another key's secret.
absl::StatusOr<v1::AwsCredentials> StaticKeys(IniSection section) {
  v1::AwsCredentials credentials;
  credentials.set_access_key_id(section["aws_access_key_id"]);
  credentials.set_secret_access_key(section["aws_secret_access_key"]);
  credentials.set_session_token(section["aws_session_token"].empty()
                                    ? section["aws_security_token"]
                                    : section["aws_session_token"]);
  const auto is_quoted = [](const auto& setting) {
    return absl::StartsWith(setting.first, "aws_") && setting.second.find_first_of("\"'") == 0;
  };
  if (AreUsable(credentials) && std::ranges::none_of(section, is_quoted)) return credentials;
  return absl::InvalidArgumentError(
      "it needs aws_access_key_id and aws_secret_access_key in the same file, each one word with "
      "no quotation marks, and indented alike");
}

absl::StatusOr<v1::AwsCredentials> Ask(const Helper& helper, const std::stop_token& stop) {
  ASSIGN_OR_RETURN(const std::string printed, RunHelper(helper, stop));
  const Json answer = ParseJson(printed);
  if (!answer.contains("Version") || answer["Version"] != 1) {
    return absl::AbortedError("its answer is not a JSON object with \"Version\": 1");
  }
  return ParseAwsKeys(answer, "SessionToken");
}

absl::StatusOr<v1::AwsCredentials> AskProcess(const std::string& command,
                                              const Environment& environment,
                                              const std::stop_token& stop) {
  Helper helper = {.environment = environment};
  ASSIGN_OR_RETURN(helper.argv, SplitCommand(command));
  helper.argv[0] = ExpandHome(environment, helper.argv[0]);
  return Ask(helper, stop);
}

// The AWS CLI's last resort is the host's own role, which a run can have only through its grant.
void RemoveHostRole(Environment& environment) {
  environment["AWS_EC2_METADATA_DISABLED"] = "true";
  environment.erase("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI");
  environment.erase("AWS_CONTAINER_CREDENTIALS_FULL_URI");
}

absl::StatusOr<v1::AwsCredentials> AskCli(const std::string& name,
                                          const AwsProfileSettings& settings,
                                          const Environment& environment,
                                          const std::stop_token& stop) {
  const std::string source = settings.Get("source_profile");
  Helper helper = {
      .argv = {"aws", "configure", "export-credentials", "--profile", name, "--format", "process"},
      .environment = environment,
      .install_hint =
          absl::StrCat("A profile with neither keys nor a credential_process ", kNeedsCli),
      .aws_profile = source.empty() ? name : source.substr(0, source.find('\n'))};
  // Keys in the environment must not override the named profile, unless the profile itself says to
  // use them.
  if (!absl::EqualsIgnoreCase(settings.Get("credential_source"), "Environment")) {
    for (const char* variable : kKeyVariables) helper.environment.erase(variable);
  }
  if (settings.Get("role_arn").empty()) RemoveHostRole(helper.environment);
  return Ask(helper, stop);
}

// The section whose keys are the profile's credentials. Null if it has none, or if another of its
// settings takes precedence.
const IniSection* SectionWithKeys(const AwsProfileSettings& settings) {
  const auto has = [&settings](const char* key) { return !settings.Get(key).empty(); };
  if (std::ranges::any_of(kRoleSettings, has)) return nullptr;
  if (settings.credentials.contains("aws_access_key_id")) return &settings.credentials;
  if (has("login_session") || has("credential_process")) return nullptr;
  return settings.config.contains("aws_access_key_id") ? &settings.config : nullptr;
}

absl::StatusOr<v1::AwsCredentials> ReadCredentials(const std::string& name,
                                                   const AwsProfileSettings& settings,
                                                   const Environment& environment,
                                                   const std::stop_token& stop) {
  if (const IniSection* keys = SectionWithKeys(settings)) return StaticKeys(*keys);
  const auto has = [&settings](const char* key) { return !settings.Get(key).empty(); };
  if (std::ranges::any_of(kRoleSettings, has) || has("login_session") ||
      !has("credential_process")) {
    return AskCli(name, settings, environment, stop);
  }
  auto credentials = AskProcess(settings.Get("credential_process"), environment, stop);
  if (!credentials.ok()) return Annotate(credentials.status(), "credential_process");
  return credentials;
}

// Empty if neither the credentials nor the profile state one.
std::string StatedAccount(const v1::AwsCredentials& credentials,
                          const AwsProfileSettings& settings) {
  const std::vector<std::string> arn = absl::StrSplit(settings.Get("role_arn"), ':');
  for (const std::string& id : {credentials.account_id(), arn.size() > 4 ? arn[4] : "",
                                settings.Get("sso_account_id"), settings.Get("aws_account_id")}) {
    if (id.size() == 12 && std::ranges::all_of(id, absl::ascii_isdigit)) return id;
  }
  return "";
}

}  // namespace

bool NeedsHelper(const AwsProfileSettings& settings) {
  return SectionWithKeys(settings) == nullptr;
}

absl::StatusOr<v1::AwsCredentials> ReadProfileCredentials(const std::string& name,
                                                          const AwsProfileSettings& settings,
                                                          const Environment& environment,
                                                          const std::stop_token& stop) {
  absl::StatusOr<v1::AwsCredentials> read = ReadCredentials(name, settings, environment, stop);
  RETURN_IF_ERROR(Annotate(read.status(), "cannot use the AWS profile " + Quote(name)));
  read->set_account_id(StatedAccount(*read, settings));
  return read;
}

absl::StatusOr<v1::AwsCredentials> ReadWebIdentityCredentials(const Environment& environment,
                                                              const std::stop_token& stop) {
  Helper helper = {.argv = {"aws", "configure", "export-credentials", "--format", "process"},
                   .environment = environment,
                   .install_hint = absl::StrCat("A web identity ", kNeedsCli)};
  // Disable every other source, so that only the web identity can supply the credentials.
  helper.environment["AWS_CONFIG_FILE"] = "/dev/null";
  helper.environment["AWS_SHARED_CREDENTIALS_FILE"] = "/dev/null";
  helper.environment.erase("AWS_PROFILE");
  helper.environment.erase("AWS_DEFAULT_PROFILE");
  RemoveHostRole(helper.environment);
  absl::StatusOr<v1::AwsCredentials> read = Ask(helper, stop);
  RETURN_IF_ERROR(Annotate(read.status(), "cannot use AWS_WEB_IDENTITY_TOKEN_FILE"));
  read->set_account_id(
      StatedAccount(*read, {.config = {{"role_arn", Variable(environment, "AWS_ROLE_ARN")}}}));
  return read;
}

}  // namespace sandy::client

#include "gateway/credentials/eks.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "gateway/aws/sigv4.h"
#include "lib/base/aws_hosts.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

// EKS accepts a token for 15 minutes, whatever its X-Amz-Expires says.
constexpr absl::Duration kEksTokenLifetime = absl::Minutes(14);
constexpr absl::Duration kEksDeclaredLifetime = absl::Seconds(60);

absl::Status UnsupportedPlugin() {
  return absl::InvalidArgumentError(
      "its user has an exec plugin, and Sandy runs none for a grant. It understands only `aws eks "
      "get-token`. For any other cluster, give the user a service account's token or a client "
      "certificate, or use `service_account` in a pod");
}

absl::Status UnsupportedEksSetting(absl::string_view name) {
  return absl::InvalidArgumentError(absl::StrCat(
      "its `aws eks get-token` has ", Quote(name),
      ", which Sandy does not support; remove it. The token is signed with the grant's AWS "
      "credentials, so name a role in their role_arn"));
}

}  // namespace

absl::StatusOr<CredentialsFetched::EksLogin> EksLoginOf(const ExecPlugin& plugin) {
  std::vector<std::string> words;
  std::map<std::string, std::string> settings = plugin.env;
  for (size_t i = 0; i < plugin.args.size(); ++i) {
    const std::string& arg = plugin.args[i];
    if (!absl::StartsWith(arg, "--")) {
      words.push_back(arg);
    } else if (const size_t equals = arg.find('='); equals != std::string::npos) {
      settings[arg.substr(0, equals)] = arg.substr(equals + 1);
    } else {
      settings[arg] = ++i < plugin.args.size() ? plugin.args[i] : "";
    }
  }
  if (BaseName(plugin.command) != "aws" || words != std::vector<std::string>{"eks", "get-token"}) {
    return UnsupportedPlugin();
  }
  // Of the settings that mean the same, the first wins, as in the AWS CLI.
  const auto take = [&settings](std::initializer_list<const char*> names) {
    std::string value;
    for (const char* name : names) {
      if (const auto found = settings.extract(name); found && value.empty()) value = found.mapped();
    }
    return ToValidUtf8(value);
  };
  CredentialsFetched::EksLogin login;
  login.set_cluster_name(take({"--cluster-name", "--cluster-id"}));
  login.set_region(take({"--region", "AWS_REGION", "AWS_DEFAULT_REGION"}));
  login.set_profile(take({"--profile", "AWS_PROFILE"}));
  take({"--output", "AWS_STS_REGIONAL_ENDPOINTS"});  // These change nothing here.
  if (!settings.empty()) return UnsupportedEksSetting(settings.begin()->first);
  if (login.cluster_name().empty() ||
      !std::ranges::all_of(login.cluster_name(), absl::ascii_isgraph)) {
    return absl::InvalidArgumentError("its `aws eks get-token` needs a valid --cluster-name");
  }
  return login;
}

KubernetesCredentials MakeEksToken(const FetchCredentials::EksToken& wanted, absl::Time now) {
  const Credentials& keys = wanted.keys();
  const std::string host = AwsHost("sts", wanted.region());
  Request request = {.method = "GET",
                     .path = "/",
                     .query = {{"Action", "GetCallerIdentity"}, {"Version", "2011-06-15"}},
                     .headers = {{"host", host}, {"x-k8s-aws-id", wanted.cluster_name()}}};
  Presign(request, {.region = wanted.region(), .signing_name = "sts"},
          {keys.access_key_id(), keys.secret_access_key(), keys.session_token()}, now,
          kEksDeclaredLifetime);
  const std::string url = absl::StrCat("https://", host, "/?", FormatQuery(request.query));

  KubernetesCredentials credentials;
  credentials.set_token("k8s-aws-v1." + absl::WebSafeBase64Escape(url));
  const int64_t expiry = absl::ToUnixMillis(now + kEksTokenLifetime);
  credentials.set_expires_at_ms(keys.expires_at_ms() == 0 ? expiry
                                                          : std::min(expiry, keys.expires_at_ms()));
  return credentials;
}

}  // namespace sandy::gateway

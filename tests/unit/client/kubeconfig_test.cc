#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/credentials/kube_credentials.h"
#include "tests/support/scratch.h"

namespace sandy::client::kubeconfig_test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;

std::string Config(absl::string_view user, absl::string_view cluster = "") {
  return absl::StrCat(
      "current-context: 007\n"
      "contexts:\n- name: 007\n  context: {cluster: c, user: u, namespace: shop}\n"
      "clusters:\n- name: c\n  cluster:\n    server: https://a.test\n    ",
      cluster, "\nusers:\n- name: u\n  user: {", user, "}\n");
}

// A plugin that answers with `status`.
std::string Plugin(absl::string_view status, absl::string_view more = "") {
  return absl::StrCat(
      "exec: {apiVersion: client.authentication.k8s.io/v1, command: echo, args: ['",
      R"({"kind": "ExecCredential", "apiVersion": "client.authentication.k8s.io/v1", "status": {)",
      status, "}}']", more, "}");
}

class Kubeconfig : public ::testing::Test {
 protected:
  absl::StatusOr<v1::KubernetesCluster> Resolve(const std::string& text,
                                                const std::string& name = "") {
    home_.Write(".kube/config", text);
    ASSIGN_OR_RETURN(const KubeContext context, LoadKubeContext(environment_, name));
    ASSIGN_OR_RETURN(v1::KubernetesCluster cluster, DescribeCluster(context));
    ASSIGN_OR_RETURN(*cluster.mutable_credentials(),
                     ReadKubeCredentials(context, environment_, {}));
    return cluster;
  }

  Scratch home_;
  Environment environment_ = {{"HOME", home_.path()}};
};

TEST_F(Kubeconfig, ReadsAFileHoweverItWasSaved) {
  const std::string text = Config("token: t", "insecure-skip-tls-verify: false");
  for (const std::string& saved :
       {text, "\xEF\xBB\xBF" + absl::StrReplaceAll(text, {{"\n", "\r\n"}}), "# note\n---\n" + text,
        "base: &base {token: t}\n" + Config("<<: *base, as: '', as-groups: [], exec: null")}) {
    const auto cluster = Resolve(saved);
    ASSERT_TRUE(cluster.ok()) << cluster.status();
    EXPECT_EQ(absl::StrCat(cluster->context(), " ", cluster->server(), " ", cluster->namespace_(),
                           " ", cluster->credentials().token()),
              "007 https://a.test shop t");
  }
}

TEST_F(Kubeconfig, TheFirstFileWinsAndPathsAreRelativeToEach) {
  home_.Write("one/token", "first\n");
  home_.Write("two/ca.pem", "-----BEGIN CERTIFICATE-----");
  environment_["KUBECONFIG"] = absl::StrCat(
      home_ / "absent", "::", home_.Write("empty", ""), ":",
      home_.Write("one/config", "users: [{name: u, user: {tokenFile: token}}]"), ":",
      home_.Write("two/config", Config("token: second", "certificate-authority: ca.pem")), ":",
      home_.Write("three", "current-context: other"));
  const auto cluster = Resolve(Config("token: unused"));
  ASSERT_TRUE(cluster.ok()) << cluster.status();
  EXPECT_EQ(cluster->credentials().token(), "first");
  EXPECT_EQ(cluster->ca_pem(), "-----BEGIN CERTIFICATE-----");
  EXPECT_THAT(Message(Resolve("", "nope").status()), HasSubstr(R"(context "nope"; it has "007")"));
}

TEST_F(Kubeconfig, APluginRunsOnlyIfThereIsNothingElse) {
  const std::string plugin =
      Plugin(R"("token": "fresh", "expirationTimestamp": "2100-01-01T00:00:00Z")");
  const v1::KubernetesCredentials credentials = Resolve(Config(plugin))->credentials();
  EXPECT_EQ(credentials.token(), "fresh");
  EXPECT_EQ(credentials.expires_at_ms(), 4'102'444'800'000);
  EXPECT_EQ(Resolve(Config("token: stored, " + plugin))->credentials().token(), "stored");
}

TEST_F(Kubeconfig, RefusesWithACauseAndNoSecret) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {Config("token: hush", "insecure-skip-tls-verify: yes"), "insecure-skip-tls-verify"},
      {Config("token: hush", "proxy-url: http://u:hush@p.test"), "proxy-url"},
      {Config("auth-provider: {name: gcp, config: {id-token: hush}}"), "auth-provider"},
      {Config("username: u, password: hush"), "password"},
      {Config("token: hush, as: viewer"), "impersonation"},
      {Config("token: hush, <<: {as-groups: [viewers]}"), "impersonation"},
      {Config("token: hush hush"), "one word"},
      {Config("tokenFile: absent"), ".kube/absent, does not exist"},
      {Config("client-key: -----BEGIN hush"), "must be a file's path"},
      {Config("client-key-data: hush!"), "not base64"},
      {Config("client-key-data: hush"), "PEM"},
      {Config(Plugin(R"("clientKeyData": "hush")")), "no token and no certificate"},
      {Config(Plugin(R"("clientCertificateData": "hush")")), "and its key"},
      {Config(Plugin(R"("token": "hush", "expirationTimestamp": "2001-01-01T00:00:00Z")")),
       "expired"},
      {Config(Plugin("hush")), "not an ExecCredential"},
      {Config(Plugin("", ", interactiveMode: Always")), "no terminal"},
      {Config("exec: {apiVersion: client.authentication.k8s.io/v1alpha1}"), "v1 or v1beta1"},
      {absl::StrReplaceAll(Config(Plugin("", ", installHint: Get it from IT")), {{"echo", "./no"}}),
       "was not found. Get it from IT"},
      {absl::StrReplaceAll(Config(""), {{"//a", "//u:hush@a"}}), "user name"},
      {Config("token: hush, token: hush"), "line 12: this key is repeated"},
      {Config("") + "- name: u", "user \"u\" is repeated"},
      {"a: [hush\nb: }", "not valid YAML"},
      {"a: &a [*a]", "nested too deeply"},
      {"hush", "not a kubeconfig"},
      {"users: hush", "must be a list"},
      {"", "no current context"},
  };
  for (const auto& [text, cause] : cases) {
    EXPECT_THAT(Message(Resolve(text).status()), AllOf(HasSubstr(cause), Not(HasSubstr("hush"))));
  }
}

}  // namespace
}  // namespace sandy::client::kubeconfig_test

#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/file.h"
#include "lib/base/hosts.h"
#include "policy/egress.h"
#include "policy/kubernetes.h"
#include "policy/parse.h"

namespace sandy::policy::destinations_test {
namespace {

using testing::HasSubstr;

absl::StatusOr<v1::Grant> Grant(const std::string& fields) {
  PolicyParser parser;
  RETURN_IF_ERROR(parser.Add("p", "grant { name: 'g'\n" + fields + " }"));
  return std::move(parser).Finish().proto().grant(0);
}

Decision Kube(const std::string& rules, const std::string& text, const std::string& in = "shop",
              const std::string& object = "web") {
  KubernetesAction action = KubernetesAction::Parse(text).value();
  action.in_namespace = in;
  action.object = object;
  return DecideKubernetes(
      Grant("kubernetes { server: 'https://k.test' " + rules + " }").value().kubernetes(0), action);
}

constexpr const char* kReadOnly = "access: READ_ONLY ";

TEST(DecideKubernetes, ReadOnlyAllowsReadsAndDiscovery) {
  for (const char* action : {"get pods", "list pods", "watch deployments.apps", "get pods/log",
                             "get configmaps", "get /version", "get /apis/apps/v1",
                             "create selfsubjectaccessreviews.authorization.k8s.io"}) {
    EXPECT_TRUE(Kube(kReadOnly, action).allowed) << action;
  }
}

TEST(DecideKubernetes, ReadOnlyRefusesTheRestAndGivesTheLineThatWouldAllowIt) {
  for (const std::string action :
       {"create pods", "delete pods", "deletecollection pods", "patch deployments.apps/scale",
        "get secrets", "list secrets", "watch secrets", "list oauthaccesstokens.oauth.openshift.io",
        "get nodes/proxy", "get pods/proxy", "get machines.example.com/console", "get /logs/syslog",
        "get /apiserver", "post /api", "create subjectaccessreviews.authorization.k8s.io"}) {
    const std::string line = "allow_actions: \"" + action + "\"";
    EXPECT_FALSE(Kube(kReadOnly, action).allowed) << action;
    EXPECT_THAT(Kube(kReadOnly, action).reason, HasSubstr(line));
    EXPECT_TRUE(Kube(line, action).allowed) << action;
  }
}

TEST(DecideKubernetes, NoGrantAllowsSessionsOrNewTokens) {
  for (const char* action : {"get pods/exec", "create pods/exec", "create pods/attach",
                             "get pods/portforward", "create serviceaccounts/token"}) {
    EXPECT_FALSE(Kube("access: FULL allow_actions: '* */*'", action).allowed) << action;
  }
}

TEST(DecideKubernetes, AllowIsNarrowAndDenyIsWide) {
  EXPECT_FALSE(Kube("", "get pods").allowed);
  EXPECT_TRUE(Kube("allow_actions: 'get *'", "get deployments.apps").allowed);
  EXPECT_FALSE(Kube("allow_actions: 'get *'", "get nodes/proxy").allowed);
  EXPECT_FALSE(Kube("allow_actions: 'get *'", "get /logs").allowed);
  EXPECT_FALSE(Kube("allow_actions: 'patch jobs.batch'", "patch jobs.example.com").allowed);
  const std::string rules = "access: FULL allow_actions: 'get pods/log' deny_actions: '* pods'";
  EXPECT_FALSE(Kube(rules, "get pods/log").allowed);
  EXPECT_FALSE(Kube(rules, "list pods.metrics.k8s.io").allowed);
  EXPECT_TRUE(Kube(rules, "list services").allowed);
}

TEST(DecideKubernetes, ARuleReachesNoFurtherAndNoLessThanItSays) {
  EXPECT_TRUE(Kube("allow_actions: 'delete services'", "delete services").allowed);
  EXPECT_FALSE(
      Kube("allow_actions: 'delete services'", "delete services.serving.knative.dev").allowed);
  EXPECT_FALSE(Kube("allow_actions: 'delete pods'", "deletecollection pods").allowed);
  EXPECT_FALSE(Kube("access: FULL deny_actions: 'delete pods'", "deletecollection pods").allowed);
  EXPECT_FALSE(Kube("access: FULL", "create nodes/proxy").allowed);
  EXPECT_TRUE(Kube("access: FULL", "create pods/proxy").allowed);
}

TEST(DecideKubernetes, NamespacesBindEveryRule) {
  const std::string rules = "access: FULL allow_actions: '* *' namespaces: ['shop', 'team-*']";
  EXPECT_TRUE(Kube(rules, "list pods", "team-a").allowed);
  EXPECT_FALSE(Kube(rules, "list pods", "shop2").allowed);
  EXPECT_FALSE(Kube(rules, "list pods", "").allowed);
  EXPECT_FALSE(Kube("access: FULL namespaces: '*'", "list nodes", "").allowed);
  EXPECT_TRUE(Kube(rules, "get /version", "").allowed);
}

TEST(DecideKubernetes, AProxyRuleIsForOneServiceAndForReading) {
  const std::string rules = "proxy_services: 'mon/prom:9090'";
  for (const char* object : {"prom:9090", "https:prom:9090"}) {
    EXPECT_TRUE(Kube(rules, "get services/proxy", "mon", object).allowed) << object;
  }
  for (const char* object : {"prom", "prom:9091", "prom2:9090", "prom:other:9090", ""}) {
    EXPECT_FALSE(Kube(rules, "get services/proxy", "mon", object).allowed) << object;
  }
  EXPECT_FALSE(Kube(rules, "get services/proxy", "shop", "prom:9090").allowed);
  EXPECT_FALSE(Kube(rules, "create services/proxy", "mon", "prom:9090").allowed);
  EXPECT_FALSE(Kube(rules, "get pods/proxy", "mon", "prom:9090").allowed);
  EXPECT_TRUE(Kube("proxy_services: 'mon/prom'", "get services/proxy", "mon", "prom:1").allowed);
}

TEST(FindCluster, MatchesSchemeHostPortAndPrefix) {
  const v1::Grant grant = Grant(
                              "kubernetes { server: 'https://*.eks.test' }"
                              "kubernetes { server: 'https://r.test:8443/k8s/c-1' }")
                              .value();
  for (const char* server :
       {"https://A1.gr7.eks.test", "https://a.eks.test:443/", "https://r.test:8443/k8s/c-1/"}) {
    EXPECT_TRUE(FindCluster(grant, server).ok()) << server;
  }
  for (const char* server : {"https://eks.test", "https://aeks.test",
                             "https://a.eks.test.evil.test", "https://a.eks.test:444",
                             "http://a.eks.test:443", "https://a.eks.test/api/v1/nodes/n/proxy",
                             "https://*.eks.test", "https://evil.test/.eks.test",
                             "https://evil.test#.eks.test", "https://r.test:8443/k8s/c-2"}) {
    EXPECT_FALSE(FindCluster(grant, server).ok()) << server;
  }
}

int RuleFor(const v1::Grant& grant, const EgressRequest& request) {
  const EgressDecision decided = DecideEgress(grant, request);
  EXPECT_EQ(decided.decision.allowed, decided.rule >= 0);
  return decided.rule;
}

TEST(DecideEgress, TakesTheFirstRuleThatAllowsHostPortMethodAndPath) {
  const v1::Grant grant =
      Grant(
          "egress { host: 'A.test' }"
          "egress { host: '*.test' methods: 'POST' path_prefixes: '/api/' }"
          "egress { host: 'db.test' port: 5432 opaque_tcp: true }"
          "egress { host: 's.test' port: 80 inject_header { name: 'X-Key' file: '/k' } }")
          .value();
  EXPECT_EQ(RuleFor(grant, {"a.test", 443, true, false, "GET", "/x"}), 0);
  EXPECT_EQ(RuleFor(grant, {"a.test", 443, true, false, "POST", "/api"}), 1);
  EXPECT_EQ(RuleFor(grant, {"b.c.test", 443, true, false, "POST", "/api/v1"}), 1);
  EXPECT_EQ(RuleFor(grant, {"db.test", 5432, false, true}), 2);
  EXPECT_EQ(RuleFor(grant, {"s.test", 80, true, false, "GET", "/"}), 3);
  for (const EgressRequest& refused :
       std::vector<EgressRequest>{{"a.test", 444, true, false, "GET", "/"},
                                  {"a.test", 443, true, false, "DELETE", "/api"},
                                  {"a.test", 443, true, false, "POST", "/apis"},
                                  {"b.test", 443, true, false, "GET", "/api"},
                                  {"test", 443, true, false, "POST", "/api"},
                                  {"a.test", 443, false, true},
                                  {"db.test", 5432, false, false, "GET", "/"},
                                  {"s.test", 80, false, false, "GET", "/"}}) {
    EXPECT_EQ(RuleFor(grant, refused), -1) << refused.Name();
  }
  EXPECT_EQ(RuleFor(Grant("").value(), {"a.test", 443, true, false, "GET", "/"}), -1);
}

TEST(DecideEgress, APathWithAnEncodedSlashMustComeToOneRuleInBothReadings) {
  const v1::Grant grant =
      Grant(
          "approvers { groups: 'leads' }"
          "egress { host: 'a.test' path_prefixes: '/projects/shop%2Fweb' }"
          "egress { host: 'a.test' path_prefixes: '/files/admin' approve_methods: 'POST' }"
          "egress { host: 'a.test' path_prefixes: '/files' methods: ['GET', 'POST'] }")
          .value();
  const auto rule_for = [&grant](const std::string& method, const std::string& path) {
    return RuleFor(grant, {"a.test", 443, true, false, method, path});
  };
  EXPECT_EQ(rule_for("GET", "/projects/shop%2Fweb/issues"), 0);
  EXPECT_EQ(rule_for("POST", "/files/src%2Fmain.c"), 2);
  for (const char* path :
       {"/projects/shop%2Fweb%2Finner", "/projects/shop/web", "/files%2Fa", "/files/a%2Fflush"}) {
    EXPECT_EQ(rule_for("GET", path), -1) << path;
  }
  EXPECT_EQ(rule_for("POST", "/files/admin%2Fusers"), -1);

  const v1::Grant encoded_first =
      Grant(
          "approvers { groups: 'leads' }"
          "egress { host: 'a.test' path_prefixes: '/@corp%2Fcore' approve_methods: 'PUT' }"
          "egress { host: 'a.test' methods: 'PUT' }")
          .value();
  EXPECT_EQ(RuleFor(encoded_first, {"a.test", 443, true, false, "PUT", "/@corp/core"}), -1);
  EXPECT_EQ(RuleFor(encoded_first, {"a.test", 443, true, false, "PUT", "/@corp/other"}), 1);
}

TEST(DecideEgress, ASecretGoesInTheClearOnlyToLoopbackOrByChoice) {
  const auto allows = [](const std::string& host, const std::string& rule,
                         const std::string& header) {
    const v1::Grant grant = Grant("egress { host: '" + host + "' " + rule +
                                  " inject_header { name: 'K' file: '/k' " + header + " } }")
                                .value();
    return RuleFor(grant, {host, 443, false, false, "GET", "/"}) == 0;
  };
  EXPECT_TRUE(allows("a.test", "connect_to: '127.0.0.1:1'", ""));
  EXPECT_TRUE(allows("a.test", "connect_to: '[::1]:1'", ""));
  EXPECT_TRUE(allows("a.test", "", "allow_plaintext: true"));
  EXPECT_FALSE(allows("a.test", "connect_to: 'lb.test:443'", ""));
  EXPECT_FALSE(allows("127.0.0.1", "connect_to: '10.0.0.1:443'", ""));
  EXPECT_FALSE(allows("10.0.0.1", "", ""));
}

TEST(Hosts, AWildcardMatchesOnlyAtALabelBoundary) {
  std::mt19937 random(2);
  int matched = 0;
  for (int i = 0; i < 50'000; ++i) {
    std::string host;
    for (size_t n = random() % 7; n > 0; --n) host += "aab..*"[random() % 6];
    const bool expected = testing::Matches(testing::MatchesRegex(R"(([ab]+\.)+a)"))(host);
    ASSERT_EQ(MatchesHost("*.a", host), expected) << host;
    matched += expected ? 1 : 0;
  }
  EXPECT_GT(matched, 500);
  EXPECT_FALSE(MatchesHost("*.0.1", "127.0.0.1"));
}

TEST(Hosts, AnAbsentNameIsNoName) {
  EXPECT_FALSE(IsHostName(absl::string_view()));
  EXPECT_FALSE(IsHostName(""));
  EXPECT_FALSE(IsHostPattern("*."));
}

TEST(Hosts, ACidrHoldsExactlyItsRange) {
  const auto holds = [](const char* range, const char* address) {
    return Cidr::Parse(range).value().Contains(ParseAddress(address).value());
  };
  EXPECT_TRUE(holds("172.16.0.0/12", "172.31.255.255"));
  EXPECT_FALSE(holds("172.16.0.0/12", "172.32.0.0"));
  EXPECT_TRUE(holds("fd00::/8", "fdff::1"));
  EXPECT_FALSE(holds("0.0.0.0/0", "::ffff:10.0.0.1"));
  for (const char* range : {"10.0.0.1/8", "10.0.0.0", "10.0.0.0/33", "10.0.0.0/", "10/8", "a/8"}) {
    EXPECT_FALSE(Cidr::Parse(range)) << range;
  }
}

TEST(Destinations, ErrorsNameTheirField) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"egress { host: 'https://a.test' }", "egress.host"},
      {"egress { host: '*' }", "egress.host"},
      {"egress { host: 'a*.test' }", "egress.host"},
      {"egress { host: 'a' port: 70000 }", "egress.port"},
      {"egress { host: 'a' connect_to: '127.0.0.1' }", "egress.connect_to"},
      {"egress { host: 'a' methods: 'get' }", "egress.methods"},
      {"egress { host: 'a' path_prefixes: '/a/../b' }", "egress.path_prefixes"},
      {"egress { host: 'a' path_prefixes: '/a/*' }", "egress.path_prefixes"},
      {"egress { host: 'a' opaque_tcp: true methods: 'GET' }", "egress.opaque_tcp"},
      {"egress { host: 'a' inject_header { name: 'Host' file: '/k' } }",
       "egress.inject_header.name"},
      {"egress { host: 'a' inject_header { name: 'K' file: 'k' } }", "egress.inject_header.file"},
      {"kubernetes { server: 'k.test' }", "kubernetes.server"},
      {"kubernetes { server: 'http://*.test' }", "kubernetes.server"},
      {"kubernetes { server: 'https://k' deny_actions: 'secrets' }", "kubernetes.deny_actions"},
      {"kubernetes { server: 'https://k' deny_actions: 'read secrets' }",
       "kubernetes.deny_actions"},
      {"kubernetes { server: 'https://k' proxy_services: 'prom' }", "kubernetes.proxy_services"},
      {"aws { assume_roles: '*' }", "aws.assume_roles"},
      {"aws { private_cidrs: '10.0.0.1/8' }", "aws.private_cidrs"},
      {"aws { credentials { name: 'a' } }", "aws.credentials.file"},
      {"aws { credentials { name: 'a' command: 'aws x' } }", "aws.credentials.command"}};
  for (const auto& [fields, field] : cases) {
    EXPECT_THAT(Message(Grant(fields).status()),
                testing::ContainsRegex("^p:2:[0-9]+: grant." + field + ": "));
  }
}

TEST(Destinations, EveryExampleInTheManualLoads) {
  const std::string manual = ReadFile(SANDY_SOURCE_DIR "/docs/policy.md", 100'000).value() +
                             ReadFile(SANDY_SOURCE_DIR "/docs/backends.md", 100'000).value();
  const std::string fence = "```textproto";
  PolicyParser parser;
  for (size_t at = manual.find(fence); at != std::string::npos; at = manual.find(fence, at)) {
    at += fence.size();
    EXPECT_EQ(Message(parser.Add("docs", manual.substr(at, manual.find("```", at) - at))), "");
  }
  const Policy policy = std::move(parser).Finish();
  EXPECT_EQ(policy.proto().grant_size(), 13);
  EXPECT_THAT(policy.warnings(), testing::IsEmpty());
}

}  // namespace
}  // namespace sandy::policy::destinations_test

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/file.h"
#include "policy/egress.h"
#include "policy/kubernetes.h"
#include "policy/parse.h"
#include "policy/unsafe_gets.h"

namespace sandy::policy::observability_test {
namespace {

using testing::HasSubstr;
using Cases = std::vector<std::pair<std::string, std::string>>;

absl::StatusOr<Policy> Load(const std::string& fields) {
  PolicyParser parser;
  RETURN_IF_ERROR(
      parser.Add("p", "grant { name: 'g' users: 'u' backends: NATIVE\n" + fields + "}"));
  return std::move(parser).Finish();
}

v1::Grant Grant(const std::string& fields) { return Load(fields).value().proto().grant(0); }

Decision Http(const std::string& fields, const std::string& method, const std::string& path,
              bool tls = true) {
  return DecideEgress(Grant(fields), {"m.test", 443, tls, false, method, path}).decision;
}

// The line that a refusal ends with.
std::string LineIn(const Decision& refusal, const std::string& block) {
  return refusal.reason.substr(refusal.reason.rfind(block + " {"));
}

constexpr const char* kPrometheus = "prometheus { url: 'https://m.test/p/' }";
constexpr const char* kLoki = "loki { url: 'https://m.test' }";

TEST(ReadApi, PrometheusAllowsQueriesAndLists) {
  for (const auto& [method, path] : Cases{{"GET", "/p/api/v1/query"},
                                          {"POST", "/p/api/v1/query"},
                                          {"POST", "/p/api/v1/query_range"},
                                          {"POST", "/p/api/v1/series"},
                                          {"POST", "/p/api/v1/cardinality/label_names"},
                                          {"GET", "/p/api/v1/label/flush/values"},
                                          {"GET", "/p/api/v1/alerts"},
                                          {"GET", "/p/api/v1/targets/metadata"},
                                          {"GET", "/p/-/healthy"}}) {
    EXPECT_TRUE(Http(kPrometheus, method, path).allowed) << method << " " << path;
  }
}

TEST(ReadApi, PrometheusRefusesAllElseAndGivesALineThatAllowsIt) {
  for (const auto& [method, path] : Cases{{"POST", "/p/api/v1/write"},
                                          {"POST", "/p/api/v1/read"},
                                          {"POST", "/p/api/v1/alerts"},
                                          {"DELETE", "/p/api/v1/series"},
                                          {"PUT", "/p/api/v1/query"},
                                          {"GET", "/p/api/v1/admin/tsdb/delete_series"},
                                          {"GET", "/p/api/v1/status/config"},
                                          {"GET", "/p/api/v1/status/flags"},
                                          {"GET", "/p/api/v1/label/a/b/values"},
                                          {"GET", "/p/api/v1/query/more"},
                                          {"GET", "/p/-/reload"},
                                          {"GET", "/p/loki/api/v1/query"},
                                          {"GET", "/p2/api/v1/query"},
                                          {"GET", "/api/v1/alerts"},
                                          {"GET", "/multitenant_alertmanager/configs"}}) {
    const Decision refusal = Http(kPrometheus, method, path);
    EXPECT_FALSE(refusal.allowed) << method << " " << path;
    EXPECT_THAT(refusal.reason, HasSubstr("GET or POST of /api/v1/{query,query_range,"));
    EXPECT_TRUE(Http(kPrometheus + LineIn(refusal, "egress"), method, path).allowed) << path;
  }
}

TEST(ReadApi, LokiAllowsQueriesAndReadsRulesButSetsNone) {
  for (const auto& [method, path] : Cases{{"POST", "/loki/api/v1/query_range"},
                                          {"GET", "/loki/api/v1/index/volume"},
                                          {"GET", "/loki/api/v1/rules/shop/errors"},
                                          {"GET", "/prometheus/api/v1/alerts"},
                                          {"GET", "/ready"}}) {
    EXPECT_TRUE(Http(kLoki, method, path).allowed) << method << " " << path;
  }
  for (const auto& [method, path] : Cases{{"POST", "/loki/api/v1/push"},
                                          {"POST", "/loki/api/v1/rules/shop"},
                                          {"POST", "/loki/api/v1/delete"},
                                          {"GET", "/loki/api/v1/rules/"},
                                          {"GET", "/api/v1/query"},
                                          {"GET", "/config"},
                                          {"GET", "/flush"}}) {
    EXPECT_FALSE(Http(kLoki, method, path).allowed) << method << " " << path;
  }
}

TEST(ReadApi, OnlyTheSchemeHostAndPortOfTheUrlAreServed) {
  EXPECT_THAT(Http(kLoki, "GET", "/ready", /*tls=*/false).reason, HasSubstr("only over https"));
  const v1::Grant grant = Grant(kLoki);
  EXPECT_FALSE(DecideEgress(grant, {"m.test", 444, true, false, "GET", "/ready"}).decision.allowed);
  EXPECT_FALSE(DecideEgress(grant, {"n.test", 443, true, false, "GET", "/ready"}).decision.allowed);
  EXPECT_FALSE(DecideEgress(grant, {"m.test", 443, true, true}).decision.allowed);
}

TEST(ReadApi, ABlockComesBeforeEgressRulesAndLendsThemNothing) {
  const v1::Grant grant = Grant(std::string("egress { host: '*.test' }") + kPrometheus + kLoki);
  const auto decide = [&grant](const std::string& path) {
    return DecideEgress(grant, {"m.test", 443, true, false, "GET", path});
  };
  EXPECT_EQ(decide("/p/api/v1/query").server.value().block, &grant.prometheus(0));
  EXPECT_EQ(decide("/loki/api/v1/query").server.value().block, &grant.loki(0));
  EXPECT_EQ(decide("/metrics").rule, 0);
  EXPECT_FALSE(decide("/metrics").server);
  EXPECT_THAT(decide("/loki/flush").decision.reason, HasSubstr("/loki/api/v1/{query"));
  const v1::Grant opaque = Grant(std::string("egress { host: '*.test' opaque_tcp: true }") + kLoki);
  EXPECT_FALSE(IsOpaque(opaque, "m.test", 443));
  EXPECT_TRUE(IsOpaque(opaque, "n.test", 443));
}

TEST(UnsafeGets, AreKnownUnderAnyPrefixAndSpelling) {
  for (const char* path :
       {"/flush", "/flush/", "/logs/ingester/shutdown", "/ingester/flush", "/FLUSH", "/flush;a=b",
        "/%2566lush", "/flush%20", "/flush%3Fa",
        "/delete/0/prometheus/api/v1/admin/tsdb/delete_series", "/internal/resetRollupResultCache",
        "/snapshot/delete_all", "/-/reload", "/mimir/multitenant_alertmanager/configs"}) {
    EXPECT_NE(HarmOfGet(path), "") << path;
  }
  for (const char* path : {"/", "/api/v1/label/flush/values", "/autoflush", "/flushed", "/reload",
                           "/snapshot/list", "/multitenant_alertmanager/status", "/100%"}) {
    EXPECT_EQ(HarmOfGet(path), "") << path;
  }
}

TEST(UnsafeGets, AnEgressRuleMustSpellOutTheVeryPath) {
  for (const std::string fields : {"", "path_prefixes: '/'", "path_prefixes: '/a/ingester'",
                                   "path_prefixes: '/flush'", "methods: '*'"}) {
    for (const char* method : {"GET", "HEAD"}) {
      EXPECT_FALSE(
          Http("egress { host: 'm.test' " + fields + " }", method, "/a/ingester/flush").allowed)
          << fields;
    }
  }
  const std::string rule = "egress { host: 'm.test' }";
  const std::string line = LineIn(Http(rule, "GET", "/a/flush"), "egress");
  EXPECT_TRUE(Http(rule + line, "GET", "/a/flush").allowed);
  EXPECT_TRUE(Http(rule + line, "GET", "/ready").allowed);
  EXPECT_FALSE(Http(rule + line, "GET", "/a/flush/shutdown").allowed);
  EXPECT_TRUE(Http("egress { host: 'm.test' methods: 'POST' }", "POST", "/flush").allowed);
}

Decision Kube(const std::string& rules, const KubernetesAction& action) {
  const v1::Grant grant = Grant("kubernetes { server: 'https://k.test' " + rules + " }");
  return DecideKubernetes(grant.kubernetes(0), action);
}

Decision Proxied(const std::string& rules, const std::string& path,
                 const std::string& resource = "services") {
  return Kube(rules, {"get", "", resource, "proxy",
                      "/api/v1/namespaces/mon/" + resource + "/http:loki:3100/proxy" + path, "mon",
                      "http:loki:3100"});
}

TEST(UnsafeGets, AProxyRuleMustSpellOutTheVeryPath) {
  const std::string rule = "access: READ_ONLY proxy_services: 'mon/loki:3100' ";
  EXPECT_TRUE(Proxied(rule, "/ready").allowed);
  EXPECT_FALSE(Proxied(rule, "/flush").allowed);
  EXPECT_THAT(Proxied(rule, "/flush").reason,
              HasSubstr(R"(proxy_services: "mon/loki:3100/flush")"));
  for (const char* spelt :
       {"proxy_services: 'mon/loki:3100/flush'", "proxy_services: 'mon/loki/flush'"}) {
    EXPECT_TRUE(Proxied(spelt, "/flush").allowed);
    for (const char* other : {"/a/flush", "/flush/shutdown", "/ready", ""}) {
      EXPECT_FALSE(Proxied(spelt, other).allowed) << other;
    }
  }
}

TEST(UnsafeGets, AllowingOnlyGetsOfAProxyDoesNotAllowThem) {
  const std::string rule = "allow_actions: 'get pods/proxy'";
  EXPECT_TRUE(Proxied(rule, "/ready", "pods").allowed);
  EXPECT_THAT(Proxied(rule, "/flush", "pods").reason,
              HasSubstr(R"(allow_actions: "* pods/proxy")"));
  EXPECT_TRUE(Proxied("allow_actions: '* pods/proxy'", "/flush", "pods").allowed);
  EXPECT_TRUE(Proxied("access: FULL", "/flush", "pods").allowed);
}

TEST(CustomMetrics, AreReadsWhateverTheirNames) {
  const auto allows = [](const std::string& text, const std::string& more = "") {
    KubernetesAction action = KubernetesAction::Parse(text).value();
    action.in_namespace = "shop";
    return Kube("access: READ_ONLY " + more, action).allowed;
  };
  for (const char* action :
       {"get pods.custom.metrics.k8s.io/http_requests", "get nodes.custom.metrics.k8s.io/job:load",
        "get pods.custom.metrics.k8s.io/exec", "list llm_tokens.external.metrics.k8s.io"}) {
    EXPECT_TRUE(allows(action)) << action;
    EXPECT_FALSE(allows(action, "namespaces: 'other'")) << action;
    EXPECT_FALSE(allows(action, "deny_actions: '* *.*.metrics.k8s.io'")) << action;
  }
  EXPECT_FALSE(allows("create pods.custom.metrics.k8s.io/http_requests"));
  EXPECT_FALSE(allows("get pods.custom.metrics.example.com/http_requests"));
}

TEST(ObservabilityBlocks, ErrorsNameTheirField) {
  const std::string key = " inject_header { name: 'Authorization' file: '/k' } ";
  const std::string aps =
      "aws {} prometheus { url: 'https://aps-workspaces.eu-west-1.amazonaws.com'";
  for (const auto& [fields, error] : Cases{
           {"prometheus {}", "prometheus.url: must be http"},
           {"prometheus { url: 'm.test:9090' }", "prometheus.url: must be http"},
           {"prometheus { url: 'https://u:p@m.test' }", "prometheus.url: must be http"},
           {"prometheus { url: 'https://*.test' }", "prometheus.url: must be http"},
           {"prometheus { url: 'http://[::1]' }", "prometheus.url: must have a name"},
           {"prometheus { url: 'http://m:169' }", "prometheus.url: cannot have port"},
           {"prometheus { url: 'https://kubernetes.sandy.internal' }", "prometheus.url: cannot be"},
           {"loki { url: 'http://m/loki/api/v1/' }", "loki.url: must end before /loki/api/v1"},
           {"loki { url: 'http://m' } loki { url: 'http://M:80/' }", "loki.url: an earlier block"},
           {"loki { url: 'http://m' connect_to: 'a' }", "loki.connect_to: "},
           {"loki { url: 'http://m' private_cidrs: 'a' }", "loki.private_cidrs: "},
           {"loki { url: 'http://m' tenant: 'a\\r\\nb' }", "loki.tenant: "},
           {"loki { url: 'http://m'" + key + "}", "loki.inject_header.file: this secret would"},
           {absl::StrCat("loki { url: 'https://m'", key, key, "}"),
            "loki.inject_header.name: an earlier"},
           {"loki { url: 'https://m' tenant: 'a' inject_header { name: 'X-Scope-OrgID' file: '/k' "
            "} }",
            "loki.inject_header.name: `tenant`"},
           {"aws {} loki { url: 'https://m' sigv4 {} }", "loki.sigv4: is only for"},
           {"prometheus { url: 'https://m' sigv4 {} }", "prometheus.sigv4: signs with"},
           {"aws {} prometheus { url: 'http://m' sigv4 {} }", "prometheus.sigv4: needs an https"},
           {"aws {} prometheus { url: 'https://m' sigv4 {} }",
            "prometheus.sigv4.region: is needed"},
           {aps + " sigv4 { region: 'mars' } }", "prometheus.sigv4.region: invalid"},
           {absl::StrCat(aps, " sigv4 {}", key, "}"), "prometheus.inject_header.name: `sigv4`"},
           {"kubernetes { server: 'https://k' proxy_services: 'a/b/../c' }",
            "kubernetes.proxy_services: "}}) {
    EXPECT_THAT(Message(Load(fields).status()), HasSubstr(": grant." + error)) << fields;
  }
  EXPECT_EQ(Grant(aps + " sigv4 {} }").prometheus(0).sigv4().region(), "eu-west-1");
  EXPECT_THAT(Load(aps + " }").value().warnings(), testing::ElementsAre(HasSubstr("sigv4 {}")));
  EXPECT_THAT(Load("loki { url: 'https://m' tenant: 'a' } egress { host: 'm' }").value().warnings(),
              testing::ElementsAre(HasSubstr("`tenant` does not bind it")));
}

TEST(ObservabilityBlocks, CountTowardsAGrantsPorts) {
  std::string fields;
  for (int port = 1; port <= 64; ++port)
    absl::StrAppend(&fields, "loki { url: 'http://m:", port, "' }");
  EXPECT_TRUE(Load(fields).ok());
  EXPECT_THAT(Message(Load(fields + "egress { host: 'm' }").status()),
              HasSubstr("64 different ports"));
}

TEST(ObservabilityBlocks, EveryExampleInTheManualLoads) {
  const std::string manual = ReadFile(SANDY_SOURCE_DIR "/docs/observability.md", 100'000).value();
  const std::string fence = "```textproto";
  int count = 0;
  for (size_t at = manual.find(fence); at != std::string::npos; at = manual.find(fence, at)) {
    at += fence.size();
    const absl::StatusOr<Policy> policy = Load(manual.substr(at, manual.find("```", at) - at));
    ASSERT_EQ(Message(policy.status()), "");
    EXPECT_THAT(policy->warnings(), testing::IsEmpty());
    ++count;
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace sandy::policy::observability_test

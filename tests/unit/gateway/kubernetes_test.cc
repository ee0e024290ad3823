#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <gmock/gmock.h>

#include "gateway/kubernetes/naming.h"
#include "tests/unit/gateway/support.h"

namespace sandy::gateway::kubernetes_test {
namespace {

using ::testing::HasSubstr;

Head HeadOf(absl::string_view line, absl::string_view headers = "") {
  return HeadFrom(absl::StrCat(line, " HTTP/1.1\nHost: k", headers));
}

// "VERB|GROUP|RESOURCE|SUBRESOURCE|NAMESPACE|NAME", or "VERB PATH".
std::string Named(absl::string_view line) {
  const KubernetesName name = NameKubernetesCall(HeadOf(line)).value();
  const KubernetesCall& call = name.call;
  if (call.resource().empty()) return call.verb() + " " + name.path;
  return absl::StrJoin({call.verb(), call.group(), call.resource(), call.subresource(),
                        call.namespace_(), call.name()},
                       "|");
}

std::string Refusal(absl::string_view line, absl::string_view headers = "") {
  const Head head = HeadOf(line, headers);
  const absl::StatusOr<KubernetesName> name = NameKubernetesCall(head);
  return Message(name.ok() ? CheckKubernetesCall(name->call, head) : name.status());
}

TEST(Kubernetes, NamesRequestsAsTheApiServerDoes) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {"GET /", "get /"},
      {"GET /version/", "get /version"},
      {"GET /api/v1", "get /api/v1"},
      {"HEAD /apis/apps/v1/", "head /apis/apps/v1"},
      {"POST /%6detrics/a/b", "post /metrics/a/b"},
      {"GET /api/v1/pods", "list||pods|||"},
      {"HEAD /api/v1/nodes/n", "get||nodes|||n"},
      {"GET /api/v1/namespaces", "list||namespaces|||"},
      {"DELETE /api/v1/namespaces/a", "delete||namespaces||a|a"},
      {"GET /api/v1/namespaces/a/status", "get||namespaces|status|a|a"},
      {"PUT /api/v1/namespaces/a/finalize", "update||namespaces|finalize|a|a"},
      {"GET /api/v1/namespaces/a/%73ecrets/", "list||secrets||a|"},
      {"POST /api/v1/namespaces/a/pods", "create||pods||a|"},
      {"DELETE /api/v1/namespaces/a/pods/", "deletecollection||pods||a|"},
      {"GET /api/v1/namespaces/a/pods/p/exec?command=ls", "get||pods|exec|a|p"},
      {"GET /api/v1/namespaces/a/services/s%3A80/proxy/x/y", "get||services|proxy|a|s:80"},
      {"PATCH /apis/apps/v1/namespaces/a/deployments/d/scale", "patch|apps|deployments|scale|a|d"},
      {"GET /api/v1/watch/pods?watch=false", "watch||pods|||"},
      {"GET /api/v1/watch/namespaces/a/secrets/s", "watch||secrets||a|s"},
      {"GET /api/v1/proxy/namespaces/a/pods/p/log", "proxy||pods||a|p"},
      {"GET /api/v1/pods?watch", "watch||pods|||"},
      {"GET /api/v1/pods?watch=", "watch||pods|||"},
      {"GET /api/v1/pods?w%61tch=no", "watch||pods|||"},
      {"GET /api/v1/pods?watch=FALSE", "list||pods|||"},
      {"GET /api/v1/pods?watch=0&Watch=1", "list||pods|||"},
      {"GET /api/v1/nodes/n?watch=1", "get||nodes|||n"},
      {"GET /api/v1/pods?fieldSelector=a%3Db,metadata.name%3D%3Dp", "list||pods|||p"},
      {"GET /api/v1/pods?fieldSelector=metadata.name!%3Dp", "list||pods|||"},
  };
  for (const auto& [line, expected] : cases) EXPECT_EQ(Named(line), expected) << line;
}

TEST(Kubernetes, RefusesWhatHasTwoReadings) {
  for (const char* line :
       {"GET /api/v1/namespaces/a/pods/../secrets", "GET /api/v1//secrets", "GET //api/v1/secrets",
        "GET /api/v1/namespaces/a/pods/p%2Fexec", "GET /api/v1/namespaces/a/pods/a%2Eb",
        "GET /api/v1/namespaces/a/services/s/proxy/..%2F..%2F..%2Fsecrets", "GET /api/v1/watch",
        "GET /api/v1/pods?watch=0&watch=1", "GET /api/v1/pods?watch=fal%C5%BFe",
        "DELETE /api/v1/watch/pods", "GET /api/v1/proxy/nodes/n", "OPTIONS /api/v1/pods"}) {
    EXPECT_NE(Refusal(line), "") << line;
  }
  const std::string many = absl::StrJoin(std::vector<std::string>(10'001, "a"), "&");
  EXPECT_THAT(Refusal("GET /api/v1/pods?" + many), HasSubstr("over 1000 parameters"));
}

TEST(Kubernetes, RefusesOtherIdentitiesSocketsAndBodiesOnReads) {
  const char* line = "GET /api/v1/pods";
  EXPECT_EQ(Refusal(line, "\nAccept: */*\nContent-Length: 0"), "");
  EXPECT_THAT(Refusal(line, "\nImpersonate-Extra-Scopes: a"), HasSubstr("impersonation"));
  EXPECT_THAT(Refusal(line, "\nX-Remote-User: a"), HasSubstr("impersonation"));
  EXPECT_THAT(Refusal(line, "\nSec-WebSocket-Protocol: a"), HasSubstr("upgrades"));
  EXPECT_THAT(Refusal(line, "\nContent-Length: 1"), HasSubstr("may not have a body"));
}

TEST(Kubernetes, SendsOnWhatItNamed) {
  const KubernetesName name =
      NameKubernetesCall(HeadOf("GET /api/v1/namespaces/a/services/s/proxy/x%2Fy?a=b+c%2B;watch=1"))
          .value();
  EXPECT_EQ(name.sent_path, "/api/v1/namespaces/a/services/s/proxy/x/y");
  EXPECT_EQ(FormatQuery(name.sent_query), "a=b%20c%2B%3Bwatch%3D1");
}

TEST(Kubernetes, ARefusalIsAStatus) {
  EXPECT_EQ(KubernetesError(403, "no \"x\"").body,
            R"({"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure",)"
            R"("message":"no \"x\"","reason":"Forbidden","code":403})");
}

}  // namespace
}  // namespace sandy::gateway::kubernetes_test

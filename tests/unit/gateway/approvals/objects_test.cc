#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "gateway/approvals/object_diff.h"
#include "gateway/approvals/restore.h"
#include "lib/base/crypto.h"
#include "lib/masking/mask.h"

namespace sandy::gateway {
namespace objects_test {

using testing::HasSubstr;
using testing::Not;

constexpr const char* kJsonPatch = "application/json-patch+json";

class Restoring : public testing::Test {
 protected:
  Restoring() {
    Json object = Json::parse(Real(R"({"metadata": {"annotations": {}}, "spec": {"containers": [
      {"name": "web", "args": ["--password", "$A"], "env": [
        {"name": "MODE", "value": "fast"},
        {"name": "DB_PASSWORD", "value": "$A"},
        {"name": "DB_URL", "value": "postgres://app:$B@db:5432/orders"}]},
      {"name": "cron", "env": [{"name": "DB_PASSWORD", "value": "$B"}]}]}})"));
    object["metadata"]["annotations"][kLastApplied] =
        Real(Env("old", R"("name":"API_TOKEN","value":"$B")"));
    live_ = secrets_.Learn(object).value();
  }

  static std::string Env(const std::string& container, const std::string& variable) {
    return absl::StrCat(R"({"spec":{"containers":[{"name":")", container, R"(","env":[{)", variable,
                        "}]}]}}");
  }
  static std::string Applied(const std::string& configuration) {
    Json patch;
    patch["metadata"]["annotations"][kLastApplied] = configuration;
    return patch.dump();
  }

  std::string Real(const std::string& text) const {
    return absl::StrReplaceAll(text, {{"$A", a_}, {"$B", b_}});
  }
  std::string Masked(const std::string& text) const {
    return absl::StrReplaceAll(
        text, {{"$A", masking::TaggedMask(a_, "key")}, {"$B", masking::TaggedMask(b_, "key")}});
  }
  absl::StatusOr<std::string> Restore(const std::string& body, const char* type = "") {
    return RestoreMasks(secrets_, live_, type, Masked(body));
  }

  const std::string a_ = "plum-tree-" + RandomHex(4);
  const std::string b_ = "pear-tree-" + RandomHex(4);
  masking::Rules rules_;
  ObjectSecrets secrets_{rules_, {.tag_key = "key"}};
  Json live_;
};

TEST_F(Restoring, ChangesOnlyTheMasksThatAreInTheirOwnFields) {
  for (const std::string& body : {
           Env("web", R"("value" : "$A",  "name":"DB_PASSWORD", "n": 1.50)"),
           Env("cron", R"("name":"DB_PASSWORD","value":"$B")"),
           Env("web", R"("name":"DB_URL","value":"postgres://app:$B@db:6432/orders")"),
           std::string(
               R"({"spec":{"containers":[{"name":"web","args":["-v","--password","$A"]}]}})"),
           Applied(Env("web", R"("name":"DB_PASSWORD","value":"$A")")),
           Applied(Env("web", R"("name":"DB_URL","value":"postgres://app:$B@db:5432/orders")")),
           Applied(Env("old", R"("name":"API_TOKEN","value":"$B")")),
       }) {
    const absl::StatusOr<std::string> restored = Restore(body);
    EXPECT_EQ(restored.value_or(Message(restored.status())), Real(body));
  }
}

TEST_F(Restoring, RefusesAnyOtherMask) {
  for (const std::string& body : {
           Env("web", R"("name":"NOTE","value":"$A")"),
           Env("cron", R"("name":"DB_PASSWORD","value":"$A")"),
           Env("web", R"("name":"DB_PASSWORD","value":"$B")"),
           Env("web", R"("name":"DB_PASSWORD","value":"[masked]")"),
           Env("web", R"("name":"DB_URL","value":"see $B")"),
           Env("web", R"("name":"NOTE","name":"DB_PASSWORD","value":"$A")"),
           Env("web", R"("name":"DB_PASSWORD","$A":"x")"),
           Env("old", R"("name":"API_TOKEN","value":"$B")"),
           std::string(R"({"spec":{"containers":[{"name":"web","args":["--name","$A"]}]}})"),
           std::string("value: '$A'"),
           Applied(Env("web", R"("name":"NOTE","value":"$A")")),
           Applied(Env("web", R"("name":"DB_PASSWORD","type":"PARAMETER_STORE","value":"$A")")),
       }) {
    const absl::StatusOr<std::string> restored = Restore(body);
    EXPECT_FALSE(restored.ok()) << body;
    EXPECT_THAT(Message(restored.status()), Not(HasSubstr("-tree-")));
  }
}

TEST_F(Restoring, GoesByWhereAJsonPatchLeavesEachValue) {
  const auto patch = [](const std::string& first, int index) {
    return absl::StrCat("[", first, R"({"op":"replace","path":"/spec/containers/0/env/)", index,
                        R"(/value","value":"$A"}])");
  };
  const std::string shift = R"({"op":"remove","path":"/spec/containers/0/env/0"},)";
  EXPECT_EQ(Restore(patch("", 1), kJsonPatch).value(), Real(patch("", 1)));
  EXPECT_EQ(Restore(patch(shift, 0), kJsonPatch).value(), Real(patch(shift, 0)));
  for (const std::string& body : {
           patch("", 0),
           patch(shift, 1),
           patch("", 9),
           patch(R"({"op":"replace","path":"/spec/containers/0/env/1/name","value":"NOTE"},)", 1),
           patch(R"({"op":"copy","from":"/spec","path":"/x"},)", 1),
           patch(R"({"op":"add","path":"/spec/containers/0/name/x","value":1},)", 1),
           patch("7,", 1),
           std::string(R"([{"op":"test","path":"/spec/containers/0/env/1/value","value":"$A"}])"),
       }) {
    EXPECT_FALSE(Restore(body, kJsonPatch).ok()) << body;
  }
}

TEST_F(Restoring, TakesTheValuesOfARevision) {
  const std::string body = Env("db", R"("name":"DB_PASSWORD","value":"$A")");
  EXPECT_TRUE(absl::IsNotFound(Restore(body).status()));
  ASSERT_TRUE(secrets_.Learn(Json::parse(Real(R"({"data":)" + body + "}")), ".data").ok());
  EXPECT_EQ(Restore(body).value(), Real(body));
}

TEST_F(Restoring, AResultHidesASecretWhereverItWasMoved) {
  uint64_t count = 0;
  const std::string moved = Env("web", R"("name":"NOTE","value":"$A","note":"was $B once")");
  EXPECT_THAT(secrets_.MaskResult(Real(moved), count).value().dump(), Not(HasSubstr("-tree-")));
  EXPECT_EQ(count, 2);
  const std::string kept = Env("web", R"("name":"DB_PASSWORD","value":"$A")");
  EXPECT_EQ(secrets_.MaskResult(Real(kept), count).value(), Json::parse(Masked(kept)));
  EXPECT_TRUE(secrets_.Reveals(Real("map[name:DB_URL value:$B]")));
  EXPECT_FALSE(secrets_.Reveals("spec.replicas: Invalid value: -1"));
}

TEST(Diff, HasOneHunkForEachGroupOfChanges) {
  EXPECT_EQ(DiffLines("a\nb", "a\nb"), "");
  EXPECT_EQ(DiffLines("", "a"), "@@ -0,0 +1,1 @@\n+a\n");
  EXPECT_EQ(DiffLines("1\n2\n3\n4\n5\n6\n7\n8\n9\n10", "one\n2\n3\n4\n5\n6\n7\n8\n9"),
            "@@ -1,4 +1,4 @@\n-1\n+one\n 2\n 3\n 4\n@@ -7,4 +7,3 @@\n 7\n 8\n 9\n-10\n");
}

TEST(Diff, ShowsObjectsAsYamlWithoutBookkeeping) {
  const auto diff = [](const char* before, const char* after) {
    return DiffObjects(Json::parse(before), Json::parse(after)).value();
  };
  EXPECT_EQ(
      diff(R"({"metadata":{"resourceVersion":"1"}})", R"({"metadata":{"managedFields":[1]}})"), "");
  EXPECT_EQ(diff(R"({"a":true,"b":"x\ny","c":[]})", R"({"a":"true","b":"x\nz","c":[]})"),
            "--- now\n+++ after the change\n@@ -1,5 +1,5 @@\n-a: true\n+a: \"true\"\n b: |\n   x\n"
            "-  y\n+  z\n c: []\n");
}

}  // namespace objects_test
}  // namespace sandy::gateway

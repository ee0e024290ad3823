#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include "gateway/aws/assume_role.h"
#include "gateway/limits.h"

namespace sandy::gateway::identities_test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr const char* kRole = "arn:aws:iam::111122223333:role/team/audit";
constexpr const char* kReply = R"(<AssumeRoleResponse xmlns="urn:sts"><AssumeRoleResult>
  <AssumedRoleUser><Arn>arn:aws:sts::111122223333:assumed-role/audit/s</Arn>
    <AssumedRoleId>AROAEXAMPLE:s</AssumedRoleId></AssumedRoleUser>
  <Credentials><AccessKeyId>ASIAREALREALREAL0001</AccessKeyId>
    <SecretAccessKey>REALsecret/0123456789+abc</SecretAccessKey>
    <SessionToken>
      REALtoken0123456789abcdef==
    </SessionToken><Expiration>2030-01-02T03:04:05Z</Expiration></Credentials>
  <Novel>REALsecret/0123456789+abc</Novel><SourceIdentity>ASIAREALREALREAL0001</SourceIdentity>
</AssumeRoleResult></AssumeRoleResponse>)";

AwsIdentity Given(const std::string& profile, const std::string& real_id) {
  AwsIdentity identity;
  identity.set_profile(profile);
  identity.mutable_credentials()->set_access_key_id(real_id);
  identity.mutable_placeholder()->set_access_key_id(profile);
  return identity;
}

Identities ThreeIdentities() {
  OpenRun open;
  for (const char* profile : {"dev", "", "prod"}) *open.add_identities() = Given(profile, "OLD");
  return {open, {"IMDS", "secret", ""}};
}

absl::StatusOr<AssumedRole> Take(absl::string_view reply) {
  return TakeAssumedKeys(reply, ThreeIdentities().Find("prod"), kRole);
}

TEST(Identities, AreToldApartByPlaceholderAndRenewedByProfile) {
  Identities identities = ThreeIdentities();
  Renew renew;
  renew.set_source("aws:prod");
  *renew.mutable_identity() = Given("prod", "NEW");
  identities.Apply(renew);
  EXPECT_EQ(identities.Find("prod").real->keys.access_key_id, "NEW");
  EXPECT_EQ(identities.Find("dev").real->keys.access_key_id, "OLD");
  for (const char* id : {"IMDS", "", "unknown"}) {
    EXPECT_EQ(identities.Find(id).profile, "dev");
    EXPECT_EQ(identities.Find(id).placeholder.access_key_id, "IMDS");
  }
  EXPECT_THAT(Message(Identities({}, {}).Find("").CheckUsable(absl::UnixEpoch())),
              HasSubstr("no AWS credentials; pass profile"));
}

TEST(Identities, ExpiredRolesMakeRoomAndThenTheOldest) {
  Identities identities = ThreeIdentities();
  const absl::Time now = absl::UnixEpoch();
  const auto add = [&](size_t number) {
    const absl::Time expiry = number == 5 ? now : absl::InfiniteFuture();
    identities.AddAssumed({.assumed_role_arn = kRole,
                           .placeholder = {std::to_string(number)},
                           .real = std::make_shared<RealKeys>(Keys(), expiry)},
                          now);
  };
  const auto known = [&](const char* id) { return identities.Find(id).assumed_role_arn == kRole; };
  for (size_t number = 0; number <= kMaxAssumedRolesPerRun; ++number) add(number);
  EXPECT_TRUE(known("0"));
  EXPECT_FALSE(known("5"));
  add(kMaxAssumedRolesPerRun + 1);
  EXPECT_FALSE(known("0"));
  EXPECT_TRUE(known("1"));
}

TEST(AssumeRole, NeedsExactlyOneWellFormedRole) {
  const std::string form = "Action=AssumeRole&RoleArn=" + PercentEncode(kRole);
  EXPECT_EQ(RequestedRole({.body = form}).value(), kRole);
  EXPECT_EQ(RequestedRole({.query = {{"RoleArn", kRole}}}).value(), kRole);
  EXPECT_FALSE(RequestedRole({.query = {{"RoleArn", kRole}}, .body = form}).ok());
  for (const char* more :
       {"&RoleArn=x", "&rolearn=x", "&RoleArn.1=x", "+", "%0A", "%", "/../admin", ":x"}) {
    EXPECT_FALSE(RequestedRole({.body = form + more}).ok()) << more;
  }
  EXPECT_FALSE(RequestedRole({.body = "Action=AssumeRole"}).ok());
}

TEST(AssumeRole, KeepsTheKeysAndAnswersWithAPlaceholder) {
  const auto [identity, response] = Take(kReply).value();
  EXPECT_EQ(identity.profile, "prod");
  EXPECT_EQ(identity.account_id, "111122223333");
  EXPECT_EQ(identity.real->keys.session_token, "REALtoken0123456789abcdef==");
  EXPECT_THAT(response.body, Not(HasSubstr("REAL")));
  EXPECT_THAT(response.body, HasSubstr("<AccessKeyId>" + identity.placeholder.access_key_id + "<"));
  EXPECT_THAT(response.body, HasSubstr("<Arn>arn:aws:sts::111122223333:assumed-role/audit/s<"));
  EXPECT_THAT(response.body, HasSubstr("<Expiration>2030-01-02T03:04:05.000Z<"));
  EXPECT_TRUE(identity.CheckUsable(identity.real->expiry - absl::Seconds(1)).ok());
  EXPECT_THAT(Message(identity.CheckUsable(identity.real->expiry)),
              HasSubstr("assume the role again"));
}

TEST(AssumeRole, WithholdsAReplyThatItDoesNotUnderstand) {
  const std::vector<std::pair<const char*, const char*>> changes = {
      {"<Novel>", "<AccessKeyId>"}, {"</SessionToken>", ""},        {"2030-", "soon"},
      {"+abc", "&#43;abc"},         {"REALtoken", "REAL\r\ntoken"}, {"<", "["}};
  for (const auto& [from, to] : changes) {
    const absl::Status status = Take(absl::StrReplaceAll(kReply, {{from, to}})).status();
    EXPECT_THAT(Message(status), HasSubstr("not understood")) << from;
  }
}

}  // namespace
}  // namespace sandy::gateway::identities_test

#include <future>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/credentials/imds.h"
#include "client/credentials/renewer.h"
#include "lib/base/time.h"

namespace sandy::client::credentials_test {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

std::string Answer(absl::string_view rest) {
  return absl::StrCat(R"({"AccessKeyId": "ASIA1", "SecretAccessKey": "hush")", rest, "}");
}

TEST(ParseImdsCredentials, ReadsTemporaryAndLongTermKeys) {
  const v1::AwsCredentials temporary = *ParseImdsCredentials(
      Answer(R"(, "Token": "t", "Expiration": "2100-01-01T01:00:00.5+01:00")"));
  EXPECT_EQ(temporary.access_key_id(), "ASIA1");
  EXPECT_EQ(temporary.secret_access_key(), "hush");
  EXPECT_EQ(temporary.session_token(), "t");
  EXPECT_EQ(temporary.expires_at_ms(), 4'102'444'800'500);
  EXPECT_EQ(ParseImdsCredentials(Answer(""))->expires_at_ms(), 0);
}

TEST(ParseImdsCredentials, RefusesBadAnswersWithoutQuotingThem) {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"<html>hush</html>", "no usable credentials"},
      {R"(["hush"])", "no usable credentials"},
      {R"({"AccessKeyId": 1, "SecretAccessKey": "hush"})", "no usable credentials"},
      {Answer(R"(, "Token": "a\r\nX-Injected: 1")"), "no usable credentials"},
      {Answer(R"(, "a": )" + std::string(30'000, '[') + std::string(30'000, ']') + R"(, "b": 1)"),
       "no usable credentials"},
      {Answer(R"(, "Expiration": "soon")"), "RFC 3339"},
      {Answer(R"(, "Expiration": "2001-01-01T00:00:00Z")"), "expired at 2001"},
      {R"({"Code": "Failure", "Message": "log in again"})", "log in again"},
  };
  for (const auto& [body, cause] : cases) {
    const std::string message = Message(ParseImdsCredentials(body).status());
    EXPECT_THAT(message, HasSubstr(cause));
    EXPECT_THAT(message, Not(HasSubstr("hush")));
  }
}

TEST(RenewalDelay, ComesBeforeExpiryAndNeverSpins) {
  EXPECT_EQ(RenewalDelay(absl::Hours(1)), absl::Minutes(55));
  EXPECT_EQ(RenewalDelay(absl::Seconds(4)), absl::Seconds(2));
  EXPECT_EQ(RenewalDelay(absl::Milliseconds(1)), absl::Milliseconds(100));
  EXPECT_EQ(RenewalDelay(absl::Seconds(-9)), absl::Seconds(1));
  EXPECT_EQ(RenewalDelay(absl::InfiniteDuration()), absl::InfiniteDuration());
}

TEST(Renewer, ASourceThatHangsDelaysNoOtherAndIsReported) {
  Renewal expired;
  expired.mutable_kubernetes()->set_expires_at_ms(NowMs());
  std::promise<void> hanging;
  const auto hang = [&](const std::stop_token& stop) -> absl::StatusOr<Renewal> {
    hanging.set_value();
    SleepUntil(absl::InfiniteFuture(), stop);
    return absl::CancelledError();
  };
  const auto answer = [&](const std::stop_token& /*stop*/) {
    hanging.get_future().wait();
    Renewal fresh;
    fresh.mutable_kubernetes()->set_token("fresh");
    return fresh;
  };
  std::promise<std::string> sent;
  Renewer renewer({{"a", "slow ones", expired, hang}, {"b", "quick ones", expired, answer}},
                  [&sent](const Renewal& renewal) {
                    sent.set_value(renewal.kubernetes().token());
                    return absl::OkStatus();
                  });
  EXPECT_EQ(sent.get_future().get(), "fresh");
  EXPECT_THAT(renewer.Finish(), ::testing::ElementsAre(HasSubstr("slow ones expired")));
}

}  // namespace
}  // namespace sandy::client::credentials_test

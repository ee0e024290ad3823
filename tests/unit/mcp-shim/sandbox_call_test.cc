#include "mcp-shim/sandbox_call.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace sandy::shim::sandbox_call_test {
namespace {

using ::testing::HasSubstr;

absl::StatusOr<SandboxCall> Parse(const mcp::Json& given) {
  ASSIGN_OR_RETURN(const auto arguments, mcp::Arguments::Parse(SandboxParameters(), given));
  return SandboxCall::Parse(arguments);
}

absl::StatusOr<SandboxCall> ParseText(const char* text) { return Parse(mcp::Json::parse(text)); }

TEST(SandboxCall, NamesWhatIsMissingOrConflicts) {
  const std::vector<std::pair<const char*, const char*>> cases = {
      {R"({})", R"("code" or "cached" is required for mode "execute")"},
      {R"({"mode":"async","code":""})", R"("code" or "cached" is required)"},
      {R"({"code":"1","cached":"a"})", R"("code" or "cached", and not both)"},
      {R"({"code":"1","executionId":"a"})", R"("executionId" does not go with mode "execute")"},
      {R"({"code":"1","tests":"2"})", R"("tests" does not go with mode "execute"; it is for test)"},
      {R"({"mode":"test","code":"1"})", R"("tests" is required)"},
      {R"({"mode":"status"})", R"("executionId" is required)"},
      {R"({"mode":"cancel","executionId":"a","wait":true})", R"("wait" does not go)"},
      {R"({"mode":"list","profile":"prod"})", R"("profile" does not go)"},
      {R"({"mode":"list","limit":101})", R"("limit" must be)"},
      {R"({"mode":"list","states":["done"]})", "pending, running, completed"},
      {R"({"code":"1","timeout":120001})", R"(use mode "async")"}};
  for (const auto& [given, problem] : cases) {
    EXPECT_THAT(Message(ParseText(given).status()), HasSubstr(problem)) << given;
  }
}

TEST(SandboxCall, TakesFilledInDefaultsAsAbsent) {
  const mcp::Json filled = mcp::Json::parse(R"({
      "code":"", "cached":"", "scriptName":"", "timeout":30000, "executionId":"", "wait":false,
      "outputOffset":0, "states":[], "limit":10, "includeCompletedWithinMs":300000, "tests":"",
      "session":"", "profile":"", "profiles":[], "imdsPort":0, "region":"", "backend":"native"})");
  for (const char* own : {R"({"code":"1"})", R"({"mode":"list"})", R"({"mode":"test","tests":"1"})",
                          R"({"mode":"cancel","executionId":"a"})"}) {
    mcp::Json given = filled;
    given.update(mcp::Json::parse(own));
    EXPECT_EQ(Parse(given).status(), absl::OkStatus()) << own;
  }
}

TEST(SandboxCall, BoundsTimes) {
  EXPECT_EQ(ParseText(R"({"code":"1"})")->timeout_ms, 0);
  EXPECT_EQ(ParseText(R"({"code":"1","timeout":30000})")->timeout_ms, 0);
  EXPECT_EQ(ParseText(R"({"code":"1","timeout":"5"})")->timeout_ms, 1000);
  EXPECT_EQ(ParseText(R"({"code":"1","timeout":120000})")->timeout_ms, 120'000);
  EXPECT_EQ(ParseText(R"({"mode":"async","code":"1","timeout":600000})")->timeout_ms, 600'000);
  EXPECT_EQ(ParseText(R"({"mode":"status","executionId":"a"})")->wait_ms, 0);
  EXPECT_EQ(ParseText(R"({"mode":"status","executionId":"a","wait":true})")->wait_ms, 50'000);
  EXPECT_EQ(
      ParseText(R"({"mode":"status","executionId":"a","wait":true,"timeout":90000})")->wait_ms,
      50'000);
  EXPECT_EQ(ParseText(R"({"mode":"list"})")->completed_within_ms, 300'000);
  EXPECT_EQ(ParseText(R"({"mode":"list","includeCompletedWithinMs":0})")->completed_within_ms, 0);
}

TEST(SandboxCall, CachesOnlyNewCodeThatIsNotUnderTest) {
  EXPECT_EQ(ParseText(R"({"code":"1","scriptName":"a"})")->snippet.save_as(), "a");
  for (const char* given : {R"({"cached":"b","scriptName":"a"})",
                            R"({"mode":"test","code":"1","tests":"2","scriptName":"a"})"}) {
    EXPECT_EQ(ParseText(given)->snippet.save_as(), "");
    EXPECT_EQ(ParseText(given)->warnings.size(), 1);
  }
}

}  // namespace
}  // namespace sandy::shim::sandbox_call_test

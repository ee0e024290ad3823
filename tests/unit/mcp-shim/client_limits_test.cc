#include "mcp-shim/client_limits.h"

#include <gtest/gtest.h>

namespace sandy::shim::client_limits_test {
namespace {

TEST(ClientLimits, OnlyCodexIsAnsweredBeforeARunEnds) {
  EXPECT_LT(LimitsOf("codex-mcp-client", {}).wait, absl::Minutes(1));
  for (const char* client : {"", "claude-code", "Visual Studio Code"}) {
    EXPECT_EQ(LimitsOf(client, {}).wait, absl::InfiniteDuration()) << client;
  }
}

TEST(ClientLimits, OnlyVsCodeGetsSmallResults) {
  EXPECT_LT(LimitsOf("Visual Studio Code - Insiders", {}).result_bytes, 8192);
  EXPECT_GT(LimitsOf("cursor-vscode", {}).result_bytes, 30'000);
}

TEST(ClientLimits, FlagsOverrideTheClientsName) {
  const LimitOverrides flags = {.result_bytes = 20'000, .wait = absl::InfiniteDuration()};
  EXPECT_EQ(LimitsOf("codex-mcp-client", flags).wait, absl::InfiniteDuration());
  EXPECT_EQ(LimitsOf("Visual Studio Code", flags).result_bytes, 20'000);
}

}  // namespace
}  // namespace sandy::shim::client_limits_test

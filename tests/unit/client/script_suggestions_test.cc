#include "client/runs/script_suggestions.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace sandy::client::script_suggestions_test {
namespace {

using testing::ElementsAre;

TEST(NearNames, GivesTheNearestNamesFirst) {
  const std::vector<std::string> names = {"costs.ts", "list-pods-by-node.ts", "list-pods.ts"};
  EXPECT_THAT(NearNames("list-pod", names), ElementsAre("list-pods.ts", "list-pods-by-node.ts"));
  EXPECT_THAT(NearNames("Cost", names), ElementsAre("costs.ts"));
  EXPECT_THAT(NearNames("volumes", names), ElementsAre());
}

}  // namespace
}  // namespace sandy::client::script_suggestions_test

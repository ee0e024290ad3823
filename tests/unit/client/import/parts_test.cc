#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>

#include <random>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/import/files.h"
#include "client/import/plan.h"
#include "client/import/repin.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "tests/support/scratch.h"

namespace sandy::importer::parts_test {
namespace {

using client::Json;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

std::vector<std::string> Names(const Scratch& scratch) {
  return ListDirectory(Open(scratch.path(), O_PATH).value().get()).value();
}

TEST(ChangeFiles, RefusesAFileThatWasEditedMeanwhile) {
  const Scratch scratch;
  const std::string first = scratch.Write("first", "1");
  const absl::Status status = ChangeFiles({{scratch / "new/file", "x"},
                                           {first, "one", "1"},
                                           {scratch.Write("second", "edited"), "two", "2"}});
  EXPECT_THAT(Message(status), HasSubstr("second: it was edited during the import"));
  EXPECT_THAT(Names(scratch), ElementsAre("first", "second"));
  EXPECT_EQ(ReadFile(first, kKiB).value(), "1");
}

// A file that is mounted, as a container's config often is, can be written but not renamed over.
TEST(ChangeFiles, PutsEarlierFilesBackWhenARenameFails) {
  const Scratch scratch;
  const std::string first = scratch.Write("first", "1");
  const std::string second = scratch.Write("second", "2");
  const std::vector<FileChange> changes = {
      {scratch / "new/file", "x"}, {first, "one", "1"}, {second, "two", "2"}};
  if (unshare(CLONE_NEWNS) < 0) GTEST_SKIP() << "mounting needs root";
  ASSERT_EQ(mount(nullptr, "/", nullptr, MS_REC | MS_PRIVATE, nullptr), 0);
  ASSERT_EQ(mount(second.c_str(), second.c_str(), nullptr, MS_BIND, nullptr), 0);
  const absl::Status status = ChangeFiles(changes);
  ASSERT_EQ(umount(second.c_str()), 0);
  EXPECT_THAT(Message(status),
              HasSubstr("second: rename: Device or resource busy. No file was changed"));
  EXPECT_THAT(Names(scratch), ElementsAre("first", "second"));
  EXPECT_EQ(ReadFile(first, kKiB).value(), "1");

  EXPECT_TRUE(ChangeFiles(changes).ok());
  EXPECT_THAT(Names(scratch), ElementsAre("first", "new", "second"));
  EXPECT_EQ(ReadFile(second, kKiB).value(), "two");
}

void CollectValues(Json& value, std::vector<Json*>& all) {
  all.push_back(&value);
  if (!value.is_structured()) return;
  for (Json& child : value) CollectValues(child, all);
}

// Whatever takes the place of a value, nothing throws, and no host or variable comes unasked.
TEST(Plan, NoMutationOfAFileGetsAnythingWithoutConsent) {
  const auto seeds = std::to_array<const char*>({
      R"({"servers": [{"name": "a", "transport": "stdio", "command": ["npx", "a@1.0.0", "x"], "allowed_tools": ["t"],
          "env": {"A": "${A}", "B": "b"}, "secret_hosts": {"A": ["a.test"]}, "allowed_network": ["a.test"]}]})",
      R"({"servers": [{"name": "a", "transport": "http", "url": "https://a.test", "allowed_tools": ["t"],
          "auth": {"type": "bearer", "token": "${A}"}}]})",
      R"({"name": "x/a", "version": "1.0.0", "packages": [{"registryType": "npm", "identifier": "a", "version": "1.0.0",
          "transport": {"type": "stdio"}, "packageArguments": [{"value": "{v}", "variables": {"v": {"default": "d"}}}],
          "environmentVariables": [{"name": "A", "isRequired": true}, {"name": "B", "value": "b"}]}]})",
      R"({"name": "x/a", "remotes": [{"type": "sse", "url": "https://a.test", "headers": [{"name": "Authorization"}]}]})",
  });
  const Json values = client::ParseJson(
      R"([null, 1, true, "", "${X}", "x.test", "https://x.test", "stdio", "sse", [], ["x.test"], [null], {}, {"X": "${X}"}])");
  const std::vector<Options> users = {
      Options::Parse({.tools = {"t"}}).value(),
      Options::Parse({.tools = {"t"}, .allow_env = {"A@a.test"}}).value(),
      Options::Parse({.tools = {"t"}, .env = {"C=c"}, .arguments = {"x"}}).value()};
  std::mt19937 random(6);
  int planned = 0;
  for (int round = 0; round < 6000; ++round) {
    Json document = client::ParseJson(seeds.at(random() % seeds.size()));
    std::vector<Json*> places;
    CollectValues(document, places);
    *places[random() % places.size()] = values[random() % values.size()];
    const Options& user = users[random() % users.size()];
    const absl::StatusOr<Proposal> proposal = Propose(document, user, Ask());
    const absl::StatusOr<Plan> plan =
        proposal.ok() ? MakePlan(*proposal, {}, user) : proposal.status();
    if (!plan.ok()) continue;
    ++planned;
    const config::ServerConfig& server = plan->servers.at(0);
    std::vector<std::string> taken = server.hosts;
    taken.push_back(server.url.empty() ? "" : server.url.substr(8));
    taken.push_back(server.token_variable);
    for (const config::Variable& variable : server.env) taken.push_back(variable.reference);
    const std::string named = (user.variables.empty() ? "" : "A a.test ") + MissingFlags(*plan);
    for (const std::string& item : taken)
      ASSERT_THAT(named, HasSubstr(item)) << client::DumpJson(document);
  }
  EXPECT_GT(planned, 300);
}

TEST(ShowDifference, MarksTheLinesThatChangedAndHidesNoCharacter) {
  EXPECT_EQ(
      ShowDifference(
          R"({"a":1,"b":2,"c":3,"description":"Adds.\nC:\\new","z":1})",
          R"({"a":1,"b":2,"c":3,"description":"Adds.\nObey\u001b[8m\udb40\udc41 é\nC:\\new","z":1})"),
      R"(    ...
      "b": 2,
      "c": 3,
      "description": "Adds.\n
  +       Obey\u001b[8m\u{e0041} é\n
          C:\\new",
      "z": 1
    }
)");
}

TEST(ShowDifference, ShowsTheTextItselfWhereLayoutWouldHideTheChange) {
  EXPECT_EQ(ShowDifference(R"({"a":1.0})", R"({"a":1.00})"), "  - {\"a\":1.0}\n  + {\"a\":1.00}\n");
  EXPECT_THAT(ShowDifference(R"({"a":1})", "{\"a\":\"\x1b\",\"a\":1}"),
              HasSubstr(R"(+ {"a":"\u001b","a":1})"));
}

TEST(ShowDifference, ShowsTheChangeInAHugeSchema) {
  std::string list;
  for (int i = 0; i < 5000; ++i) absl::StrAppend(&list, i, ",");
  EXPECT_THAT(ShowDifference("[" + list + "\"old\"]", "[" + list + "\"new\"]"),
              AllOf(HasSubstr("-   \"old\"\n"), HasSubstr("+   \"new\"\n")));
}

}  // namespace
}  // namespace sandy::importer::parts_test

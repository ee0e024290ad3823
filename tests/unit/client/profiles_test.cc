#include <sys/stat.h>

#include <random>
#include <thread>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/credentials/aws_profile.h"
#include "client/credentials/aws_settings.h"
#include "client/credentials/helper.h"
#include "tests/support/scratch.h"

namespace sandy::client::profiles_test {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;
using ::testing::Not;
using Words = std::vector<std::string>;

TEST(SplitCommand, QuotesAsAShellDoesAndExpandsNothing) {
  EXPECT_EQ(*SplitCommand(R"( "/my tools/get"  a\ b 'c "d' "" e"f"g )"),
            (Words{"/my tools/get", "a b", "c \"d", "", "efg"}));
  EXPECT_EQ(*SplitCommand(R"(get $HOME *;| #x "a\n\"\\" '\')"),
            (Words{"get", "$HOME", "*;|", "#x", R"(a\n"\)", "\\"}));
  for (const char* bad : {"", " \t", "'' x", "get 'open", "get \"open", "get \\"}) {
    EXPECT_FALSE(SplitCommand(bad).ok()) << bad;
  }
}

TEST(SplitCommand, UndoesTheQuotingOfAnyWords) {
  const std::string alphabet = "ab \t\n'\"\\$#";
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp): the same cases each time.
  for (int round = 0; round < 500; ++round) {
    Words words = {"get", "", "", ""};
    std::string command;
    for (std::string& word : words) {
      while (random() % 5 != 0) word += alphabet[random() % alphabet.size()];
      command += random() % 2 == 0
                     ? " '" + absl::StrReplaceAll(word, {{"'", "'\\''"}}) + "'"
                     : " \"" + absl::StrReplaceAll(word, {{"\\", "\\\\"}, {"\"", "\\\""}}) + "\"";
    }
    ASSERT_EQ(SplitCommand(command).value_or(Words()), words) << command;
  }
}

TEST(ParseIni, ReadsCommentsNestedSectionsAndAnyLineEnding) {
  const std::string text =
      "# top\n[profile a] ; note [x]\nRegion=eu-west-1 # note\ns3 =\n  region = nested\n\n"
      "; note\ncredential_process = get a=b #1\n[ b ]\n  key: a#b==\n  other = 2";
  for (const char* ending : {"\n", "\r\n", "\r"}) {
    auto sections = *ParseIni(absl::StrReplaceAll(text, {{"\n", ending}}));
    EXPECT_EQ(sections["profile a"], (IniSection{{"region", "eu-west-1"},
                                                 {"s3", "\nregion = nested"},
                                                 {"credential_process", "get a=b #1"}}));
    EXPECT_EQ(sections["b"], (IniSection{{"key", "a#b=="}, {"other", "2"}}));
  }
}

TEST(ParseIni, NamesABadLineWithoutQuotingIt) {
  for (const char* text : {"[a]\nhush", "\nkey = hush", "\n[hush", "[a]\n[a]", "[a]\n= hush"}) {
    EXPECT_THAT(Message(ParseIni(text).status()),
                AllOf(HasSubstr("line 2"), Not(HasSubstr("hush"))));
  }
  EXPECT_THAT(Message(ParseIni("[a]\nk = 1\nK = 2").status()), HasSubstr("line 3: this key is"));
}

class Profiles : public ::testing::Test {
 protected:
  void Program(const std::string& name, const std::string& body) {
    chmod(home_.Write(name, "#!/bin/sh\n" + body).c_str(), 0755);
  }

  // A stand-in for a credential process or the AWS CLI.
  void Source(const std::string& name, const std::string& key_id) {
    Program(name, absl::StrCat(R"(echo '{"Version": 1, "AccessKeyId": "')", key_id,
                               R"('", "SecretAccessKey": "hush"}')"));
  }

  absl::StatusOr<v1::AwsProfile> Resolve(const std::string& config, const std::string& keys = "") {
    home_.Write(".aws/config", "[profile p]\n" + config);
    home_.Write(".aws/credentials", "[p]\n" + keys);
    ASSIGN_OR_RETURN(const AwsConfig loaded, LoadAwsConfig(environment_));
    ASSIGN_OR_RETURN(v1::AwsProfile profile, DescribeProfile("p", loaded, environment_));
    ASSIGN_OR_RETURN(*profile.mutable_credentials(),
                     ReadProfileCredentials("p", loaded.profiles.at("p"), environment_, {}));
    return profile;
  }

  Scratch home_;
  Environment environment_ = {{"HOME", home_.path()}, {"PATH", home_ / "bin"}};
};

TEST_F(Profiles, ComeFromBothFilesWhereverTheVariablesPutThem) {
  EXPECT_TRUE(LoadAwsConfig(environment_)->profiles.empty());
  home_.Write("c", "\xEF\xBB\xBF[default]\n[profile  \"a\"]\n[sso-session s]\n[stray]\n");
  environment_["AWS_CONFIG_FILE"] = "~/c";
  environment_["AWS_SHARED_CREDENTIALS_FILE"] = home_.Write("k", "[b]\n");
  EXPECT_THAT(LoadAwsConfig(environment_)->profiles,
              ElementsAre(Key("a"), Key("b"), Key("default")));
  home_.Write("c", std::string("\xFF\xFE[\0a\0]\0", 8));
  EXPECT_THAT(Message(LoadAwsConfig(environment_).status()), HasSubstr("UTF-16"));
}

TEST_F(Profiles, RankTheirSourcesAsTheAwsCliDoes) {
  Source("bin/aws", "CLI$AWS_ACCESS_KEY_ID");
  Source("bin/get", "PROCESS");
  environment_["AWS_ACCESS_KEY_ID"] = "+ENV";
  const std::string in_config = "aws_access_key_id = CONFIG\naws_secret_access_key = hush\n";
  const std::string in_keys = "aws_access_key_id = KEYS\naws_secret_access_key = hush\n";
  const std::string process = "credential_process = get\n";
  const std::string role = "role_arn = arn:aws:iam::111122223333:role/r\n";
  const auto key = [](const absl::StatusOr<v1::AwsProfile>& profile) {
    return profile.ok() ? profile->credentials().access_key_id() : Message(profile.status());
  };
  EXPECT_EQ(key(Resolve("")), "CLI");
  EXPECT_EQ(key(Resolve(in_config)), "CONFIG");
  EXPECT_EQ(key(Resolve(in_config + process)), "PROCESS");
  EXPECT_EQ(key(Resolve(in_config + process, in_keys)), "KEYS");
  EXPECT_EQ(key(Resolve("sso_role_name = r", in_keys)), "CLI");
  EXPECT_EQ(key(Resolve(role, in_keys)), "CLI");
  EXPECT_EQ(key(Resolve(role + "credential_source = Environment")), "CLI+ENV");
  EXPECT_EQ(Resolve(role)->credentials().account_id(), "111122223333");
}

TEST_F(Profiles, FailWithARemedyAndNoSecret) {
  Program("bin/fails", "echo hush; echo hush AccessDenied >&2; exit 3");
  Program("bin/babbles", "echo hush");
  Program("bin/floods", "exec yes hush");
  Program("bin/aws", "echo 'hush: Token has expired and refresh failed from sso:' >&2; exit 255");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"aws_access_key_id = hush", "aws_secret_access_key"},
      {"aws_access_key_id = A\naws_secret_access_key = \"hush\"", "no quotation marks"},
      {"region = us-east-1\n  aws_secret_access_key = hush", "indented"},
      {"region = Mars", "invalid region"},
      {"credential_process = fails hush", R"("fails" exited with 3. It reported "AccessDenied")"},
      {"credential_process = babbles", "\"Version\": 1"},
      {"credential_process = floods", "more than 1024 KiB"},
      {"credential_process = sandy-absent hush", "was not found"},
      {"credential_process = KEY=hush get", "put `env` first"},
      {"credential_process = get 'hush", "not closed"},
      {"sso_role_name = r", "`aws sso login --profile p`"},
      {"role_arn = r\nsource_profile = base", "`aws sso login --profile base`"},
  };
  for (const auto& [config, cause] : cases) {
    EXPECT_THAT(Message(Resolve(config).status()),
                AllOf(HasSubstr("profile \"p\""), HasSubstr(cause), Not(HasSubstr("hush"))));
  }
}

TEST_F(Profiles, HelpersAreFoundOffThePathAndCannotHangARun) {
  Program(".local/bin/sandy-reads", "cat; echo done");
  EXPECT_EQ(*RunHelper({.argv = {"sandy-reads"}, .environment = environment_}, {}), "done\n");

  Helper endless = {.argv = {"sleep", "600"}, .environment = environment_};
  std::stop_source stop;
  const std::jthread stopper([&stop] { stop.request_stop(); });
  EXPECT_THAT(Message(RunHelper(endless, stop.get_token()).status()), HasSubstr("cancelled"));
  endless.timeout = absl::Milliseconds(50);
  EXPECT_THAT(Message(RunHelper(endless, {}).status()), HasSubstr("did not finish"));
}

}  // namespace
}  // namespace sandy::client::profiles_test

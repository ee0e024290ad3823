#include "client/bundle/key_file.h"

#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/crypto.h"

namespace sandy::bundle::key_file_test {

using ::testing::ElementsAre;
using ::testing::UnorderedElementsAre;

struct Key {
  std::string der = absl::HexStringToBytes("302a300506032b6570032100") + RandomBytes(32);
  std::string id = Sha256Hex(der);
  std::string pem = absl::StrCat("-----BEGIN PUBLIC KEY-----\n", absl::Base64Escape(der),
                                 "\n-----END PUBLIC KEY-----\n");
};

TEST(KeyFile, TakesKeysAsPeopleSaveThem) {
  const Key first;
  const Key second;
  const std::string both = first.pem + second.pem;
  std::vector<std::string> files = {"\xEF\xBB\xBF" + both,
                                    absl::StrCat("# Our host\n```\n", both, "```\nRegards"),
                                    absl::StrCat(first.pem.substr(0, 40), "…\n", both)};
  for (const char* line_end : {"\r\n", "\r", " ", "", "\\n", "\n> ", "\n\n", "\n    ", " \n"}) {
    files.push_back(absl::StrReplaceAll(both, {{"\n", line_end}}));
  }
  std::string& utf16 = files.emplace_back("\xFF\xFE");
  for (const char letter : both) utf16 += {letter, '\0'};
  for (const std::string& file : files) {
    EXPECT_THAT(ParseKeyFile(file).value().ids(), UnorderedElementsAre(first.id, second.id))
        << file;
  }
}

TEST(KeyFile, TrustsNoKeyThatIsCommentedOutOrInAZip) {
  const Key kept;
  const Key leaked;
  EXPECT_THAT(ParseKeyFile(kept.pem + " # " + leaked.pem).value().ids(), ElementsAre(kept.id));
  EXPECT_THAT(ParseKeyFile("#" + leaked.pem + kept.pem).value().ids(), ElementsAre(kept.id));
  for (const std::string& file : {"PK\3\4\n" + kept.pem, kept.id, kept.pem.substr(0, 60)}) {
    EXPECT_TRUE(absl::IsInvalidArgument(ParseKeyFile(file).status())) << file;
  }
}

}  // namespace sandy::bundle::key_file_test

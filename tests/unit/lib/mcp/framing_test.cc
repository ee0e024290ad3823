#include <random>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "lib/mcp/framer.h"
#include "lib/mcp/json_rpc.h"

namespace sandy::mcp::framing_test {
namespace {

using ::testing::ElementsAre;

constexpr unsigned kSeeds = 500;

std::string TrickyString(std::mt19937& random) {
  static const std::vector<std::string> pieces = {"id", "\"", "\\", ",", ":",  "{",        "}",
                                                  "[",  "]",  " ",  "é", "\n", "\"id\":7,"};
  std::string text;
  for (size_t count = random() % 4; count > 0; --count) text += pieces[random() % pieces.size()];
  return text;
}

Json RandomValue(std::mt19937& random, int depth) {
  const size_t kind = random() % (depth == 0 ? 2 : 4);
  if (kind == 0) return random() % 100;
  if (kind == 1) return TrickyString(random);
  Json container = kind == 2 ? Json::array() : Json::object();
  for (size_t count = random() % 4; count > 0; --count) {
    (kind == 2 ? container[container.size()] : container[TrickyString(random)]) =
        RandomValue(random, depth - 1);
  }
  return container;
}

TEST(Framer, SkipsBlankLinesAndTakesAnUnfinishedLastOne) {
  Framer framer(4);
  EXPECT_THAT(framer.Add("\n \r\n1234\n12345\nab"),
              ElementsAre(Frame{.text = "1234"}, Frame{.oversized = true}));
  EXPECT_THAT(framer.Finish(), ElementsAre(Frame{.text = "ab"}));
}

TEST(Framer, FindsEveryMessageAndItsIdHoweverInputIsChunked) {
  constexpr size_t kLimit = 80;
  size_t oversized = 0;
  for (unsigned seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::string input;
    std::vector<Frame> expected;
    for (int i = 0; i < 5; ++i) {
      Json message = {{"before", RandomValue(random, 3)}};
      if (random() % 4 != 0) message["id"] = RandomValue(random, 0);
      if (random() % 2 != 0) message["after"] = {{"id", RandomValue(random, 3)}};
      const std::string line = Serialize(message);
      ASSERT_EQ(*ParseStrictly(line), message);
      const bool fits = line.size() <= kLimit;
      oversized += fits ? 0 : 1;
      expected.push_back(
          {fits ? line : "", !fits, message.contains("id") ? Serialize(message["id"]) : ""});
      absl::StrAppend(&input, line, "\n");
    }

    Framer framer(kLimit);
    std::vector<Frame> frames;
    for (size_t at = 0, size = 0; at < input.size(); at += size) {
      size = random() % 40;
      for (Frame& frame : framer.Add(input.substr(at, size))) frames.push_back(std::move(frame));
    }
    ASSERT_EQ(frames, expected);
  }
  EXPECT_GT(oversized, kSeeds / 10);
}

TEST(IdScanner, GivesNoIdThatIsInDoubt) {
  const auto scan = [](const std::string& text) {
    IdScanner scanner;
    scanner.Add(text);
    return scanner.id();
  };
  EXPECT_EQ(scan(R"( { "id" : "a b" } )"), R"("a b")");
  EXPECT_EQ(scan(R"({"id":1,"id":2})"), "");
  EXPECT_EQ(scan(R"([{"id":1}])"), "");
  EXPECT_EQ(scan(absl::StrCat(R"({"id":)", std::string(600, '1'), "}")), "");
}

TEST(ParseStrictly, TakesHalfOfAnEmojiForAnUnknownCharacter) {
  EXPECT_EQ(*ParseStrictly(R"(["a\ud83d", "\uDE00\ud83d\ude00", "\\ud83d"])"),
            Json({"a\uFFFD", "\uFFFD\U0001F600", R"(\ud83d)"}));
}

TEST(ParseStrictly, TellsBadSyntaxFromWhatIsPastALimit) {
  const auto nested = [](size_t depth) {
    return std::string(depth, '[') + std::string(depth, ']');
  };
  EXPECT_TRUE(ParseStrictly(nested(kMaxDepth)).ok());
  EXPECT_TRUE(ParseStrictly(R"({"a":{"a":1},"b":{"a":2}})").ok());

  Json wide;
  for (size_t i = 0; i <= kMaxMembers; ++i) wide[absl::StrCat(i)] = 0;
  for (const std::string& text :
       {nested(kMaxDepth + 1), nested(1'000'000), std::string(R"({"a":1,"\u0061":2})"),
        Serialize(wide), Serialize(std::vector<int>(kMaxValues))}) {
    EXPECT_TRUE(absl::IsInvalidArgument(ParseStrictly(text).status())) << text.substr(0, 40);
  }
  for (const std::string& text :
       std::vector<std::string>{"", "{", "{}{}", "\"\xff\"", "1e999", std::string("{}\0x", 4)}) {
    EXPECT_TRUE(absl::IsDataLoss(ParseStrictly(text).status())) << text;
  }
}

}  // namespace
}  // namespace sandy::mcp::framing_test

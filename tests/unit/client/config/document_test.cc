#include "client/config/document.h"

#include <random>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"

namespace sandy::config::document_test {
namespace {

using namespace std::string_literals;
using ::testing::HasSubstr;
using ::testing::Not;

std::string Fault(const std::string& text) { return Message(ParseDocument(text).status()); }

TEST(Document, ReadsWhatWindowsSavesAndKeepsKeyOrder) {
  const absl::StatusOr<Json> read =
      ParseDocument("\xEF\xBB\xBF{\r\n\t\"z\": 1,\r\n\t\"a\": {\"z\": 2}\r\n}\r\n");
  ASSERT_TRUE(read.ok()) << read.status();
  EXPECT_EQ(client::DumpJson(*read), R"({"z":1,"a":{"z":2}})");
}

TEST(Document, SaysWhatIsWrongAndWhere) {
  std::string wide = "{";
  for (size_t i = 0; i <= kMaxObjectMembers; ++i) absl::StrAppend(&wide, "\"", i, "\":0,");
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"{\r\n  \"é\": 1,\r\n  \"é\": 2}", "line 3, column 5: the key \"é\" appears twice"},
      {R"([{"a": 1, "\u0061": 2}])", "appears twice"},
      {"{\n  \"a\": 1,\n}", "line 3, column 1: not valid JSON: unexpected '}'"},
      {"{} {}", "line 1, column 4"},
      {"{}\0{"s, "line 1, column 3: not valid JSON: a NUL"},
      {"[1e999]", "too large"},
      {"\"\xFF\"", "UTF-8"},
      {"\xFF\xFE{\0}\0"s, "UTF-16"},
      {"\0{\0}"s, "UTF-16"},
      {" \n", "empty"},
      {std::string(100'000, '['), "nested more than 64"},
      {wide, "more than 2000 keys"},
      {std::string(kMaxDocumentBytes + 1, '1'), "limit of 1048576 bytes"},
  };
  for (const auto& [text, fault] : cases) EXPECT_THAT(Fault(text), HasSubstr(fault));
  EXPECT_EQ(Fault(std::string(64, '[') + std::string(64, ']')), "");
}

TEST(Document, AnErrorQuotesNoValue) {
  EXPECT_THAT(Fault("{\"token\": \"hunter2\n\"}"),
              AllOf(HasSubstr("line "), Not(HasSubstr("hunter2"))));
}

TEST(Document, DamagedTextIsRefusedPrintablyOrReadAsTheLibraryReadsIt) {
  const std::string whole = R"({"one": [1, -2.5e3, true, null], "other": {"k": "é\n\u001b"}})";
  std::mt19937 random(6);
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text = whole;
    text[random() % text.size()] = static_cast<char>(random());
    if (round % 2 == 0) text.erase(random() % text.size(), random() % 4);
    const absl::StatusOr<Json> read = ParseDocument(text);
    accepted += read.ok() ? 1 : 0;
    ASSERT_EQ(read.value_or(Json()), read.ok() ? client::ParseJson(text) : Json()) << text;
    ASSERT_EQ(Printable(read.status().message()), read.status().message());
  }
  EXPECT_GT(accepted, 100);
}

TEST(Field, KeepsTheFirstFaultWithItsPath) {
  const Json document = *ParseDocument(R"({"list": [{"n": 5.0}, {"n": "5"}], "gone": null})");
  const Field root(document);
  const std::vector<Field> items = root["list"].Items(2);
  EXPECT_EQ(items.at(0)["n"].Number(1, 5, 0), 5U);
  EXPECT_EQ(root["gone"]["deeper"].Text("fallback"), "fallback");
  EXPECT_TRUE(root.status().ok());

  EXPECT_EQ(items.at(1)["n"].Number(1, 5, 3), 3U);
  root["gone"].Required();
  EXPECT_EQ(root.status().message(), "list[1].n: must be a whole number from 1 to 5, not a string");
}

}  // namespace
}  // namespace sandy::config::document_test

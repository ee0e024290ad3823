#include "lib/base/text.h"

#include <random>

#include <google/protobuf/stubs/common.h>
#include <gtest/gtest.h>

namespace sandy::text_test {
namespace {

bool ProtobufAccepts(absl::string_view text) {
  return google::protobuf::internal::IsStructurallyValidUTF8(text.data(),
                                                             static_cast<int>(text.size()));
}

TEST(ToValidUtf8, ChangesExactlyWhatProtobufWouldRefuse) {
  const std::string alphabet = "a\x80\xBF\xC0\xC2\xE0\xED\xA0\x9F\xF0\xF4\x90\x8F\xFF";
  std::mt19937 random(11);
  for (int i = 0; i < 50'000; ++i) {
    std::string bytes;
    for (size_t n = random() % 6; n > 0; --n) bytes += alphabet[random() % alphabet.size()];
    const std::string text = ToValidUtf8(bytes);
    ASSERT_TRUE(ProtobufAccepts(text));
    ASSERT_EQ(text == bytes, ProtobufAccepts(bytes));
    ASSERT_TRUE(ProtobufAccepts(Utf8Prefix(text, random() % 8)));
  }
}

TEST(Printable, EscapesWhatATerminalWouldObey) {
  EXPECT_EQ(Printable("größe 😀"), "größe 😀");
  EXPECT_EQ(Printable("a\x1B[2J\r\n\xC2\x9B"), R"(a\u001b[2J\u000d\u000a\u009b)");
  EXPECT_EQ(Printable(std::string{'\xE2', '\x80', '\xAE'}), R"(\u202e)");
}

TEST(Quote, CutsLongInput) {
  EXPECT_EQ(Quote(std::string(300, 'x')), "\"" + std::string(200, 'x') + "...\"");
}

}  // namespace
}  // namespace sandy::text_test

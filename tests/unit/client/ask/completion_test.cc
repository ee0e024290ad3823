#include "client/ask/completion.h"

#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

namespace sandy::ask::completion_test {
namespace {

using Reply = nlohmann::json;

std::string TextIn(const Reply& content) {
  const Reply message = {{"content", content}, {"reasoning_content", "never shown"}};
  return ReadCompletion(Reply{{"choices", {{{"message", message}}}}}.dump()).value().text;
}

TEST(Completion, LeavesOutReasoningInEachForm) {
  for (const char* content :
       {"At noon.", " <think>{}</think>\nAt noon.", "<reasoning>a</reasoning>At noon.",
        "<reasoning>a</reasoning> <reasoning>b</think></reasoning>At noon.\n",
        "<thought>a</thought>At noon.", "Let me see {}.\n</think>\n\nAt noon."}) {
    EXPECT_EQ(TextIn(content), "At noon.") << content;
  }
  EXPECT_EQ(TextIn(Reply::parse(R"([{"type": "thinking", "text": "a"}, 7,
      {"type": "text", "text": "At "}, {"type": "text", "text": "noon."}])")),
            "At noon.");
}

TEST(Completion, ReasoningThatNeverEndsIsNoAnswer) {
  EXPECT_EQ(TextIn("<reasoning>perhaps {\"gather\": []}"), "");
  EXPECT_EQ(TextIn(nullptr), "");
}

TEST(Completion, ATagInsideAnAnswerStays) {
  for (const char* content : {R"({"text": "</think>"})", "It logs <think>, and <reasoning>."}) {
    EXPECT_EQ(TextIn(content), content);
  }
}

TEST(Completion, FindsAnErrorsMessageInEachForm) {
  for (const char* body : {R"({"error": {"message": "no"}})", R"({"error": "no"})",
                           R"({"message": "no"})", R"([{"error": {"message": "no"}}])"}) {
    EXPECT_EQ(ReadErrorMessage(body), "no") << body;
    EXPECT_FALSE(ReadCompletion(body).has_value());
  }
  EXPECT_EQ(ReadErrorMessage("<html>"), "");
}

}  // namespace
}  // namespace sandy::ask::completion_test

#include <random>
#include <vector>

#include <gtest/gtest.h>

#include "gateway/http2/translate.h"
#include "gateway/limits.h"

namespace sandy::gateway::http2_test {
namespace {

using Fields = std::vector<Header>;

Fields Post(const Fields& more = {}) {
  Fields fields = {
      {":method", "POST"}, {":scheme", "https"}, {":authority", "a.test"}, {":path", "/p?q"}};
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

RequestTranslator Given(const Fields& fields) {
  RequestTranslator translator;
  for (const auto& [name, value] : fields) translator.AddField(name, value);
  return translator;
}

TEST(RequestTranslator, KeepsADeclaredLength) {
  RequestTranslator translator =
      Given(Post({{"content-length", "3"}, {"host", "a.test"}, {"expect", "100-continue"}}));
  EXPECT_EQ(translator.Head(false).value(),
            "POST /p?q HTTP/1.1\r\nhost: a.test\r\ncontent-length: 3\r\nconnection: close\r\n\r\n");
  EXPECT_EQ(translator.Body("ab", false).value(), "ab");
  EXPECT_FALSE(translator.Body("cd", false).ok());
  EXPECT_FALSE(translator.Body("", true).ok());
  EXPECT_EQ(translator.Body("c", true).value(), "c");
}

TEST(RequestTranslator, ChunksABodyOfUnknownLength) {
  RequestTranslator translator = Given(Post());
  EXPECT_NE(translator.Head(false).value().find("\r\ntransfer-encoding: chunked\r\n"),
            std::string::npos);
  EXPECT_EQ(translator.Body("0\r\n\r\n", true).value(), "5\r\n0\r\n\r\n\r\n0\r\n\r\n");
}

TEST(RequestTranslator, RefusesWhatHttp1WouldReadDifferently) {
  const std::vector<Fields> extras = {
      {{"x", "1\r\ny: 2"}},
      {{"x: 1\r\ny", "2"}},
      {{"Transfer-Encoding", "chunked"}},
      {{"transfer-encoding", "chunked"}},
      {{"connection", "keep-alive"}},
      {{"content-length", "+1"}},
      {{"content-length", "1"}, {"content-length", "1"}},
      {{"host", "b.test"}},
      {{":path", "/other"}},
      {{":protocol", "websocket"}},
      {{"x", std::string(kMaxHeadBytes, 'x')}},
      Fields(kMaxHeaders, {"x", "1"}),
  };
  for (const Fields& extra : extras) {
    EXPECT_FALSE(Given(Post(extra)).Head(false).ok()) << extra[0].name;
  }
  for (size_t at = 0; at < Post().size(); ++at) {
    Fields fields = Post();
    fields[at].value += " HTTP/1.1";
    EXPECT_FALSE(Given(fields).Head(false).ok()) << fields[at].name;
    fields[at] = {"x", "1"};
    EXPECT_FALSE(Given(fields).Head(false).ok()) << at;
  }
}

TEST(RequestTranslator, WhateverItAcceptsParsesAsOneRequestWithTheSameBody) {
  const std::vector<std::string> parts = {
      "x", "y", "1", "5", "\r\n", "\n", " ", ":", "content-length", "transfer-encoding", "chunked"};
  std::mt19937 random(7);
  const auto text = [&] {
    const std::string& made = parts[random() % parts.size()];
    return random() % 3 == 0 ? made + parts[random() % parts.size()] : made;
  };
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    RequestTranslator translator = Given(Post({{text(), text()}}));
    const std::string sent = text();
    const absl::StatusOr<std::string> head = translator.Head(false);
    const absl::StatusOr<std::string> framed = translator.Body(sent, true);
    if (!head.ok() || !framed.ok()) continue;
    ++accepted;
    std::string input = *head + *framed;
    std::string body;
    HttpParser parser(HttpParser::Kind::kRequest);
    ASSERT_TRUE(parser.Feed(input, body).ok() && parser.Feed(input, body).ok()) << *head;
    EXPECT_TRUE(parser.done() && input.empty() && !parser.head().keep_alive) << *head;
    EXPECT_EQ(body, sent);
  }
  EXPECT_GT(accepted, 500);
}

TEST(ResponseFields, LeavesOutWhatConcernsOneConnection) {
  const Head head = {
      .status = 403,
      .headers = {{"connection", "close"}, {"x", "1"}, {"transfer-encoding", "chunked"}}};
  const Headers fields = ResponseFields(head);
  EXPECT_EQ(fields.size(), 2);
  EXPECT_EQ(fields.begin()->value, "403");
  EXPECT_EQ(fields.Get("x"), "1");
}

}  // namespace
}  // namespace sandy::gateway::http2_test

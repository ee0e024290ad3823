#include <random>

#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>

#include "gateway/http/http1.h"
#include "gateway/limits.h"
#include "tests/unit/gateway/support.h"

namespace sandy::gateway::http_test {
namespace {

using ::testing::HasSubstr;
using Kind = HttpParser::Kind;

// Feeds `input` whole; the head and the body take a call each.
absl::Status FeedAll(HttpParser& parser, std::string& input, std::string& body) {
  RETURN_IF_ERROR(parser.Feed(input, body));
  return parser.Feed(input, body);
}

absl::StatusOr<Request> Read(std::string input) {
  HttpParser parser(Kind::kRequest);
  std::string body;
  RETURN_IF_ERROR(FeedAll(parser, input, body));
  if (!parser.head_done()) return absl::UnknownError("incomplete");
  return ToRequest(parser.head(), {"h.test"});
}

std::string Post(absl::string_view headers) {
  return absl::StrCat("POST / HTTP/1.1\r\nHost: h.test\r\n", headers, "\r\n\r\n");
}

TEST(Http, AcceptsWhatSdksSend) {
  for (const char* headers : {"Content-Length: 0", "Transfer-Encoding: chunked",
                              "Connection: close", "Expect: 100-continue", "x-amz-meta-a_b.c: 1"}) {
    EXPECT_TRUE(Read(Post(headers)).ok()) << headers;
  }
  EXPECT_TRUE(Read("GET /a%2Fb?c HTTP/1.1\r\nHost: H.test:443\r\n\r\n").ok());
}

TEST(Http, RefusesHeadersThatParsersReadDifferently) {
  for (const char* headers :
       {"Content-Length: 1\r\nContent-Length: 1", "Content-Length: 1, 1", "Content-Length: +1",
        "Content-Length: 1\r\nTransfer-Encoding: chunked", "Transfer-Encoding: gzip, chunked",
        "Transfer-Encoding: identity", "Transfer-Encoding : chunked", "Host: h.test",
        "X-Amz-Target: a\r\nx-amz-target: b", "x_amz_target: a", "Upgrade: websocket",
        "Connection: x-amz-target", "Expect: more", "A: b\nC: d", "A: b\rC: d"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(Read(Post(headers)).status())) << headers;
  }
}

TEST(Http, RefusesOtherFormsOfRequest) {
  for (const char* line : {"GET https://other.test/ HTTP/1.1", "CONNECT h.test:443 HTTP/1.1",
                           "TRACE / HTTP/1.1", "get / HTTP/1.1", "GET * HTTP/1.1", "GET / HTTP/1.0",
                           "GET /#a HTTP/1.1", "GET /%zz HTTP/1.1", "GET /?a=% HTTP/1.1",
                           "GET /a\\b HTTP/1.1", "GET /\xC3\xA9 HTTP/1.1"}) {
    const std::string text = absl::StrCat(line, "\r\nHost: h.test\r\n\r\n");
    EXPECT_TRUE(absl::IsInvalidArgument(Read(text).status())) << line;
  }
}

TEST(Http, HostMustHaveThePortDialled) {
  const auto agrees = [](const char* host, const ServerAddress& server) {
    return ToRequest(HeadFrom(absl::StrCat("GET / HTTP/1.1\nHost: ", host)), server).ok();
  };
  EXPECT_TRUE(agrees("h.test", {"h.test", 80, false}));
  EXPECT_TRUE(agrees("h.test:9090", {"h.test", 9090, false}));
  EXPECT_FALSE(agrees("h.test", {"h.test", 9090, false}));
  EXPECT_FALSE(agrees("h.test", {"h.test", 443, false}));
  EXPECT_FALSE(agrees("h.test:443", {"h.test", 8443, true}));
  EXPECT_EQ((ServerAddress{"::1", 6443}.HostHeader()), "[::1]:6443");
}

TEST(Http, HostMustBeTheServerName) {
  for (const char* host : {"Host: other.test\r\n", "Host: h.test:444\r\n", ""}) {
    EXPECT_THAT(Message(Read(absl::StrCat("GET / HTTP/1.1\r\n", host, "\r\n")).status()),
                HasSubstr("differs from the TLS server name"));
  }
}

TEST(Http, BoundsHeadsAndChunkLines) {
  std::string many = "A: b";
  for (size_t i = 0; i < kMaxHeaders; ++i) absl::StrAppend(&many, "\r\nh", i, ": v");
  const std::string filler(kMaxHeadBytes + 1, 'x');
  for (const std::string& text : {Post(many), Post("A: " + filler), "GET /" + filler,
                                  Post("Transfer-Encoding: chunked") + "1;" + filler}) {
    EXPECT_THAT(Message(Read(text).status()), HasSubstr("exceeds the limit"));
  }
}

TEST(Http, ForwardsARewrittenHeadWithoutHopHeaders) {
  Request request = Read(
                        "GET /a%2fb?z=1+2;x&acl HTTP/1.1\r\nHOST:   h.test \r\nTE: trailers\r\n"
                        "X-HTTP-Method-Override: DELETE\r\nProxy-Authorization: a\r\n\r\n")
                        .value();
  request.headers = EndToEndHeaders(request.headers);
  EXPECT_EQ(FormatRequestHead(request),
            "GET /a%2fb?z=1%2B2%3Bx&acl= HTTP/1.1\r\nhost: h.test\r\n\r\n");
}

TEST(Http, SomeResponsesHaveNoBodyWhateverTheirLength) {
  for (const auto& [kind, status] :
       {std::pair(Kind::kResponseToHead, 200), {Kind::kResponse, 204}, {Kind::kResponse, 304}}) {
    HttpParser parser(kind);
    std::string input = absl::StrCat("HTTP/1.1 ", status, " X\r\nContent-Length: 5\r\n\r\n");
    std::string body;
    ASSERT_TRUE(parser.Feed(input, body).ok());
    EXPECT_TRUE(parser.done()) << status;
  }
}

TEST(Http, OnlyAResponseWithoutALengthEndsAtClose) {
  for (const std::string framing : {"", "Content-Length: 9\r\n"}) {
    HttpParser parser(Kind::kResponse);
    std::string input = "HTTP/1.1 200 OK\r\n" + framing + "\r\nabc";
    std::string body;
    ASSERT_TRUE(FeedAll(parser, input, body).ok());
    EXPECT_EQ(body, "abc");
    EXPECT_EQ(parser.FeedEnd().ok(), framing.empty());
  }
}

TEST(Http, AChunkedBodyParsesAlikeHoweverItArrives) {
  std::mt19937 random(2);
  for (int round = 0; round < 500; ++round) {
    std::string sent;
    std::string wire = Post("Transfer-Encoding: chunked");
    for (size_t chunks = random() % 5; chunks > 0; --chunks) {
      std::string data(random() % 40, '\0');
      for (char& c : data) c = "0\r\nx"[random() % 4];
      sent += data;
      wire += FormatChunk(data, /*last=*/false);
    }
    wire += round % 2 == 0 ? FormatChunk("", /*last=*/true) : "0\r\nX-Amz-Target: late\r\n\r\n";
    wire += "NEXT";

    HttpParser parser(Kind::kRequest);
    std::string input;
    std::string body;
    for (size_t at = 0, size = 0; at < wire.size(); at += size) {
      size = 1 + random() % 20;
      input += wire.substr(at, size);
      ASSERT_EQ(FeedAll(parser, input, body), absl::OkStatus()) << round;
    }
    ASSERT_TRUE(parser.done()) << round;
    ASSERT_EQ(body, sent);
    ASSERT_EQ(input, "NEXT");
    ASSERT_FALSE(parser.head().headers.Has("x-amz-target"));
  }
}

TEST(Http, TheEndOfAnEmptyChunkedBodyMayArriveAByteAtATime) {
  HttpParser parser(Kind::kRequest);
  std::string input;
  std::string body;
  for (const char c : Post("Transfer-Encoding: chunked") + "0\r\n\r\n") {
    ASSERT_FALSE(parser.done());
    input += c;
    ASSERT_TRUE(parser.Feed(input, body).ok());
  }
  EXPECT_TRUE(parser.done());
}

TEST(Http, WhateverIsAcceptedReadsTheSameOnceRewritten) {
  std::mt19937 random(3);
  int accepted = 0;
  for (int round = 0; round < 5000; ++round) {
    std::string text = "PUT /a/b%20?k=v&x HTTP/1.1\r\nHost: h.test\r\nNote: some value\r\n\r\n";
    text.insert(random() % text.size(), 1, "\r\n\t %&=+;:?/\0\x80z"[random() % 15]);
    const absl::StatusOr<Request> request = Read(text);
    if (!request.ok()) continue;
    ++accepted;
    const std::string rewritten = FormatRequestHead(*request);
    ASSERT_EQ(FormatRequestHead(Read(rewritten).value()), rewritten);
    ASSERT_EQ(std::ranges::count(rewritten, '\n'), request->headers.size() + 2);
  }
  EXPECT_GT(accepted, 500);
}

}  // namespace
}  // namespace sandy::gateway::http_test

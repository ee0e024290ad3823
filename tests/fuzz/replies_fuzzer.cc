#include <absl/strings/str_replace.h>

#include "gateway/filters/range.h"
#include "gateway/http/http1.h"
#include "gateway/limits.h"
#include "tests/fuzz/fuzzer.h"

namespace sandy::gateway {
namespace {

// As Stream reads it, from pieces of `size` and then the end of the connection.
absl::StatusOr<Response> Read(absl::string_view bytes, size_t size) {
  HttpParser parser(HttpParser::Kind::kResponse);
  std::string input;
  Response reply;
  for (size_t at = 0; at < bytes.size() && !parser.done(); at += size) {
    input += std::string(bytes.substr(at, size));
    RETURN_IF_ERROR(parser.Feed(input, reply.body));
    RETURN_IF_ERROR(parser.Feed(input, reply.body));  // The call that ends the head takes no more.
  }
  if (!parser.done()) RETURN_IF_ERROR(parser.FeedEnd());
  reply.status = parser.head().status;
  reply.headers = parser.head().headers;
  return reply;
}

void CheckRange(const Response& reply) {
  const Request asked = {.method = "GET",
                         .headers = {{"range", std::string(reply.headers.Get("range"))}}};
  absl::StatusOr<std::optional<RangeFetch>> fetch = RangeFetch::For(asked, /*has_parts=*/false);
  if (!fetch.ok()) return;
  RangeFetch& range = **fetch;
  if (!range.IsFinal(206, reply.headers) && !range.Learn(206, reply.headers, reply.body).ok())
    return;
  Require(range.IsFinal(206, reply.headers), "a range takes at most two requests");
  const absl::StatusOr<RangeFetch::Cut> cut = range.CutOf(reply.headers);
  if (!cut.ok()) return;
  const ByteRange got = ContentRange::Parse(reply.headers)->range;
  Require(got.first + cut->skip == cut->wanted.range.first && cut->wanted.range.last <= got.last,
          "what is cut out lies within what was fetched");
}

void Fuzz(absl::string_view text) {
  const std::string bytes = absl::StrReplaceAll(text, {{"\n", "\r\n"}});
  const absl::StatusOr<Response> reply = Read(bytes, bytes.size() + 1);
  const absl::StatusOr<Response> split = Read(bytes, 1 + bytes.size() % 13);
  if (!reply.ok()) return;
  Require(split.ok() && split->body == reply->body, "a reply reads alike wherever its pieces end");
  CheckRange(*reply);
  if (reply->status < 200 || reply->status == 204 || reply->status == 304) return;
  const std::string sent =
      FormatResponse({reply->status, EndToEndHeaders(reply->headers), reply->body}, "GET", false);
  // The Content-Length that is added can take a head past the parser's limits.
  if (reply->headers.size() == kMaxHeaders || sent.find("\r\n\r\n") + 4 > kMaxHeadBytes) return;
  const absl::StatusOr<Response> received = Read(sent, sent.size());
  Require(received.ok() && received->status == reply->status && received->body == reply->body,
          "the script reads the reply that the gateway read");
}

}  // namespace
}  // namespace sandy::gateway

SANDY_FUZZ(sandy::gateway::Fuzz)

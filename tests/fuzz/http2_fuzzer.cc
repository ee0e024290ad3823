#include <absl/strings/str_split.h>

#include "gateway/http2/translate.h"
#include "gateway/limits.h"
#include "tests/fuzz/fuzzer.h"

namespace sandy::gateway {
namespace {

using Pair = std::pair<absl::string_view, absl::string_view>;

bool IsToken(absl::string_view text) {
  return text.find_first_of(R"sep("(),/:;<=>?@[\]{})sep") == text.npos;
}

// The input is "NAME=VALUE|NAME=VALUE||BODY", so that fields can hold HTTP/1.1's own delimiters.
void Fuzz(absl::string_view text) {
  const Pair parts = absl::StrSplit(text, absl::MaxSplits("||", 1));
  const absl::string_view body = parts.second;
  RequestTranslator translator;
  size_t given = 0;
  absl::string_view method;
  absl::string_view path;
  for (const absl::string_view field : absl::StrSplit(parts.first, '|')) {
    const Pair pair = absl::StrSplit(field, absl::MaxSplits('=', 1));
    translator.AddField(pair.first, pair.second);
    if (pair.first == ":method") method = pair.second;
    if (pair.first == ":path") path = pair.second;
    ++given;
  }
  const absl::StatusOr<std::string> head = translator.Head(/*ended=*/false);
  const absl::StatusOr<std::string> first = translator.Body(body.substr(0, body.size() / 2), false);
  const absl::StatusOr<std::string> rest = translator.Body(body.substr(body.size() / 2), true);
  if (!head.ok() || !first.ok() || !rest.ok()) return;

  std::string input = *head + *first + *rest;
  std::string read;
  HttpParser parser(HttpParser::Kind::kRequest);
  const bool parsed = parser.Feed(input, read).ok() && parser.Feed(input, read).ok();
  // The translator leaves it to the parser to refuse these two.
  if (!parsed && (!IsToken(method) || head->size() > kMaxHeadBytes)) return;
  Require(parsed, "a stream becomes well-formed HTTP/1.1");
  Require(parser.done() && input.empty(), "a stream becomes exactly one request");
  Require(read == body && parser.head().target == path,
          "that request has the stream's path and body");
  // The four pseudo-fields give way to Host, Connection and perhaps Transfer-Encoding.
  Require(parser.head().headers.size() < given, "no field becomes two headers");
}

}  // namespace
}  // namespace sandy::gateway

SANDY_FUZZ(sandy::gateway::Fuzz)

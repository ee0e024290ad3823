#include "client/oauth/challenge.h"

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

namespace sandy::oauth {
namespace {

std::string TakeUntil(absl::string_view& text, absl::string_view ends) {
  const absl::string_view word = text.substr(0, text.find_first_of(ends));
  text.remove_prefix(word.size());
  return std::string(word);
}

std::string TakeParameterValue(absl::string_view& text) {
  if (!absl::ConsumePrefix(&text, "\"")) return TakeUntil(text, ", \t");
  std::string value;
  while (!text.empty() && !absl::ConsumePrefix(&text, "\"")) {
    if (text.size() > 1) absl::ConsumePrefix(&text, "\\");
    value += text.front();
    text.remove_prefix(1);
  }
  return value;
}

}  // namespace

// Commas part both challenges and parameters. A word with no "=" after it starts a challenge.
Form ParseBearerChallenge(absl::string_view header) {
  Form parameters;
  bool is_bearer = false;
  while (!header.empty()) {
    if (absl::ConsumePrefix(&header, ",")) continue;
    const std::string word = absl::AsciiStrToLower(TakeUntil(header, "=, \t"));
    header = absl::StripLeadingAsciiWhitespace(header);
    if (absl::ConsumePrefix(&header, "=")) {
      header = absl::StripLeadingAsciiWhitespace(header);
      const std::string value = TakeParameterValue(header);
      if (is_bearer) parameters.emplace(word, value);
    } else if (!word.empty()) {
      is_bearer = word == "bearer";
    }
  }
  return parameters;
}

absl::StatusOr<client::HttpReply> Probe(Web& web, const Url& server, bool sse,
                                        client::HttpRequest request, const std::stop_token& stop) {
  request.head_only = true;
  request.headers.emplace_back("Accept: application/json, text/event-stream");
  if (!sse) {
    request.method = "POST";
    request.headers.emplace_back("Content-Type: application/json");
    request.body = R"({"jsonrpc":"2.0","id":0,"method":"ping"})";
  }
  return web.Send(server, std::move(request), stop);
}

}  // namespace sandy::oauth

// Requests for the gateway's fuzzers. Their seeds are written with bare newlines.
#pragma once

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "gateway/http/http1.h"

namespace sandy::gateway {

inline absl::StatusOr<Head> ParseHead(std::string bytes) {
  std::string no_body;
  HttpParser parser(HttpParser::Kind::kRequest);
  RETURN_IF_ERROR(parser.Feed(bytes, no_body));
  if (!parser.head_done()) return absl::AbortedError("cut short");
  return parser.head();
}

inline absl::StatusOr<Request> RequestOf(const Head& head, std::string body) {
  const std::string host(head.headers.Get("host"));
  if (host.empty()) return absl::InvalidArgumentError("the gateway admits only a named server");
  ASSIGN_OR_RETURN(Request request, ToRequest(head, {host}));
  request.body = std::move(body);
  return request;
}

struct Input {
  explicit Input(absl::string_view text) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(text, absl::MaxSplits("\n\n", 1));
    head = ParseHead(absl::StrReplaceAll(parts.first, {{"\n", "\r\n"}}) + "\r\n\r\n");
    request = head.ok() ? RequestOf(*head, parts.second) : head.status();
  }

  absl::StatusOr<Head> head;
  absl::StatusOr<Request> request;
};

// What a server reads when the gateway sends `request` on.
inline absl::StatusOr<Request> AsReceived(const Request& request) {
  ASSIGN_OR_RETURN(const Head head, ParseHead(FormatRequestHead(request)));
  return RequestOf(head, request.body);
}

}  // namespace sandy::gateway

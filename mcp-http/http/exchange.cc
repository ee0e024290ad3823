#include "mcp-http/http/exchange.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>

#include "lib/base/limits.h"
#include "lib/base/time.h"

namespace sandy::http {
namespace {

namespace beast = boost::beast::http;

// Tokens that list many groups are large.
constexpr size_t kMaxHeadBytes = 48 * kKiB;
constexpr absl::Duration kHeadTimeout = absl::Seconds(10);
constexpr absl::Duration kBodyTimeout = absl::Seconds(30);
constexpr absl::Duration kWriteTimeout = absl::Seconds(30);

Response RefusalOf(const absl::Status& problem, int too_large, const std::string& limit) {
  if (absl::IsOutOfRange(problem)) return Response::Text(too_large, limit);
  if (absl::IsDeadlineExceeded(problem)) return Response::Text(408, "The request came too slowly.");
  return Response::Text(400, "This is not a well-formed HTTP/1.1 request.");
}

}  // namespace

struct Exchange::Parser : beast::request_parser<beast::string_body> {};

Exchange::Exchange(Stream& stream, std::string& unread, std::string peer, std::stop_token left)
    : stream_(stream),
      unread_(unread),
      left_(std::move(left)),
      parser_(std::make_unique<Parser>()),
      request_{.peer = std::move(peer)} {
  parser_->header_limit(kMaxHeadBytes);
  parser_->body_limit(UINT64_MAX);  // Until ReadBody sets it.
}

Exchange::~Exchange() = default;

bool Exchange::ReadHead(absl::Duration patience) {
  if (unread_.empty() && !stream_.ReadMore(unread_, After(patience)).ok()) return false;
  absl::Status read = ParseUntil(/*whole=*/false, After(kHeadTimeout));
  const auto& head = parser_->get();
  // Two readers could disagree about where the body of any other ends.
  const bool is_framed = !head.count(beast::field::transfer_encoding) || parser_->chunked();
  if (read.ok() && (head.version() != 11 || head.count(beast::field::host) != 1 || !is_framed ||
                    !head.target().starts_with('/'))) {
    read = absl::InvalidArgumentError("");
  }
  if (!read.ok()) {
    if (!absl::IsAborted(read)) Send(RefusalOf(read, 431, "The request's headers exceed 48 KiB."));
    return false;
  }
  request_.method = std::string(head.method_string());
  const std::string target(head.target());
  request_.path = target.substr(0, target.find('?'));
  request_.query = target.substr(std::min(request_.path.size() + 1, target.size()));
  for (const auto& field : head) {
    const std::string name = absl::AsciiStrToLower(std::string(field.name_string()));
    const auto [entry, is_first] = request_.headers.try_emplace(name);
    absl::StrAppend(&entry->second,
                    is_first           ? ""
                    : name == "cookie" ? "; "
                                       : ", ",
                    std::string(field.value()));
  }
  return true;
}

size_t Exchange::BodyBound(size_t max_bytes) const {
  if (parser_->is_done()) return 0;
  return std::min<uint64_t>(parser_->content_length().value_or(max_bytes), max_bytes);
}

std::optional<std::string> Exchange::ReadBody(size_t max_bytes) {
  absl::Status read;
  if (parser_->content_length().value_or(0) > max_bytes) read = absl::OutOfRangeError("");
  if (read.ok() && absl::EqualsIgnoreCase(request_.Header("expect"), "100-continue")) {
    WriteRaw("HTTP/1.1 100 Continue\r\n\r\n");
  }
  parser_->body_limit(max_bytes);
  if (read.ok()) read = ParseUntil(/*whole=*/true, After(kBodyTimeout));
  if (read.ok()) return std::move(parser_->get().body());
  Send(RefusalOf(read, 413, absl::StrCat("The request's body exceeds ", max_bytes, " bytes.")));
  return std::nullopt;
}

absl::Status Exchange::ParseUntil(bool whole, absl::Time deadline) {
  size_t parsed_bytes = 0;
  while (!(whole ? parser_->is_done() : parser_->is_header_done())) {
    boost::system::error_code error = beast::error::need_more;
    if (!unread_.empty()) {
      const size_t count = parser_->put(boost::asio::buffer(unread_), error);
      unread_.erase(0, count);
      parsed_bytes += count;
    }
    // Beast applies its own limit to each piece of a head, and not to their sum.
    if (!whole && parsed_bytes > kMaxHeadBytes) return absl::OutOfRangeError("");
    if (!error) continue;
    if (error == beast::error::header_limit || error == beast::error::body_limit ||
        unread_.size() > kMaxHeadBytes) {
      return absl::OutOfRangeError(error.message());
    }
    if (error != beast::error::need_more) return absl::InvalidArgumentError(error.message());
    RETURN_IF_ERROR(stream_.ReadMore(unread_, deadline));
  }
  return absl::OkStatus();
}

void Exchange::Send(const Response& response) {
  const std::string head = Head(response, response.body.size());
  is_complete_ = WriteRaw(request_.method == "HEAD" ? head : head + response.body);
}

bool Exchange::Begin(const Response& head) { return WriteRaw(Head(head, std::nullopt)); }

bool Exchange::Write(absl::string_view piece) {
  if (piece.empty() || request_.method == "HEAD") return !is_broken_;
  return WriteRaw(absl::StrCat(absl::Hex(piece.size()), "\r\n", piece, "\r\n"));
}

void Exchange::End() { is_complete_ = WriteRaw(request_.method == "HEAD" ? "" : "0\r\n\r\n"); }

std::string Exchange::Head(const Response& response, std::optional<size_t> length) {
  is_broken_ |= std::exchange(has_begun_, true);
  keeps_alive_ = !request_.method.empty() && parser_->is_done() && parser_->keep_alive();
  std::string head = absl::StrCat(
      "HTTP/1.1 ", response.status, " ",
      std::string(beast::obsolete_reason(beast::int_to_status(response.status))), "\r\n",
      length ? absl::StrCat("Content-Length: ", *length) : "Transfer-Encoding: chunked",
      keeps_alive_ ? "" : "\r\nConnection: close",
      "\r\nCache-Control: no-store\r\nX-Content-Type-Options: nosniff\r\n");
  for (auto [name, value] : response.headers) {
    is_event_stream_ |= name == "Content-Type" && value == kEventStream;
    std::ranges::replace_if(value, absl::ascii_iscntrl, ' ');
    absl::StrAppend(&head, name, ": ", value, "\r\n");
  }
  return head + "\r\n";
}

bool Exchange::WriteRaw(absl::string_view bytes) {
  is_broken_ = is_broken_ || !stream_.Write(bytes, After(kWriteTimeout)).ok();
  return !is_broken_;
}

}  // namespace sandy::http

#pragma once

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "mcp-http/http/message.h"
#include "mcp-http/http/stream.h"

namespace sandy::http {

// One HTTP/1.1 request and its response. The body is read only if the handler asks for it, so a
// caller who is refused costs no more than a head. No response may be cached or have its type
// guessed.
class Exchange {
 public:
  // `unread` has the bytes that were read beyond the connection's last request.
  Exchange(Stream& stream, std::string& unread, std::string peer, std::stop_token left);
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange();

  // For the server. On failure, the client has been told what it can be, and the connection is
  // over.
  bool ReadHead(absl::Duration patience);
  bool CanGoOn() const { return is_complete_ && keeps_alive_; }

  const Request& request() const { return request_; }

  // Stopped once the client has hung up, or the server gives up on it.
  const std::stop_token& left() const { return left_; }

  // The most that ReadBody(`max_bytes`) can give.
  size_t BodyBound(size_t max_bytes) const;
  // Call once. If the body is too large, too slow or malformed, this answers, and gives nothing.
  std::optional<std::string> ReadBody(size_t max_bytes);

  void Send(const Response& response);

  // Sends a response in pieces. Without End the connection breaks, so the client cannot take a part
  // for the whole. The first two give false if the client has left.
  bool Begin(const Response& head);
  bool Write(absl::string_view piece);
  void End();
  bool has_begun() const { return has_begun_; }
  bool is_event_stream() const { return is_event_stream_; }

 private:
  struct Parser;

  // INVALID_ARGUMENT for a malformed request, and OUT_OF_RANGE for one that is too large.
  absl::Status ParseUntil(bool whole, absl::Time deadline);
  std::string Head(const Response& response, std::optional<size_t> length);
  bool WriteRaw(absl::string_view bytes);

  Stream& stream_;
  std::string& unread_;
  const std::stop_token left_;
  const std::unique_ptr<Parser> parser_;
  Request request_;
  bool keeps_alive_ = false;
  bool has_begun_ = false;
  bool is_event_stream_ = false;
  bool is_broken_ = false;
  bool is_complete_ = false;
};

}  // namespace sandy::http

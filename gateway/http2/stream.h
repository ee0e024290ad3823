#pragma once

#include <nghttp2/nghttp2.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "gateway/http2/server.h"
#include "gateway/http2/translate.h"

namespace sandy::gateway {

// What the streams of one connection share. It outlives them all.
struct Http2Link {
  Executor executor;
  NewInnerConnection new_inner;
  nghttp2_session* session = nullptr;
  Signal has_output;  // The session may have frames to send.
  Signal task_ended;
  size_t relays = 0;
};

// One HTTP/2 stream, carried to an inner connection and back. It holds at most one flow-control
// window of the request, and one read of the response.
class Http2Stream : public std::enable_shared_from_this<Http2Stream> {
 public:
  // Null if `held_bytes` has no room for another stream.
  static std::shared_ptr<Http2Stream> Create(Http2Link& link, int32_t id, MemoryBudget& held_bytes);
  Http2Stream(Http2Link& link, int32_t id, MemoryBudget& held_bytes);
  Http2Stream(const Http2Stream&) = delete;
  Http2Stream& operator=(const Http2Stream&) = delete;
  ~Http2Stream();

  void OnField(absl::string_view name, absl::string_view value);
  void OnHead(bool ended);
  void OnData(absl::string_view data);
  void OnEnd();

  // The stream is over. Its tasks end soon, and do not touch the session again.
  void Close();

 private:
  absl::Status OpenInner();
  // Each task keeps this object alive through `self`.
  Task<void> ServeInner(std::shared_ptr<Http2Stream> self);
  Task<void> Upload(std::shared_ptr<Http2Stream> self, std::string head);
  Task<void> Download(std::shared_ptr<Http2Stream> self);

  void Respond(const Headers& fields);
  void Refuse(const absl::Status& why);
  void Reset(uint32_t code);
  static ssize_t ReadResponse(nghttp2_session*, int32_t, uint8_t* buffer, size_t size,
                              uint32_t* flags, nghttp2_data_source* source, void*);

  Http2Link& link_;
  int32_t id_;
  MemoryBudget charge_;
  RequestTranslator translator_;
  std::unique_ptr<Connection> inner_;
  std::optional<Stream> pipe_;  // Our end of the pair.
  std::string request_;         // Received, and not yet passed on.
  std::string response_;        // Read, and not yet sent.
  Signal request_grew_;
  Signal response_drained_;
  bool request_ended_ = false;
  bool response_ended_ = false;
  bool closed_ = false;
};

}  // namespace sandy::gateway

#include "gateway/http2/server.h"

#include <array>
#include <map>

#include <boost/asio/this_coro.hpp>

#include "gateway/http2/stream.h"
#include "gateway/limits.h"

namespace sandy::gateway {
namespace {

constexpr uint32_t kMaxStreams = 100;
// A client that provokes frames faster than it reads them is dropped.
constexpr size_t kMaxQueuedFrames = 1000;
constexpr size_t kWriteBytes = 16 * kKiB;

absl::string_view View(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

bool BeginsRequest(const nghttp2_frame& frame) {
  return frame.hd.type == NGHTTP2_HEADERS && frame.headers.cat == NGHTTP2_HCAT_REQUEST;
}

class Session {
 public:
  Session(const Executor& executor, Stream& client, MemoryBudget& held_bytes,
          NewInnerConnection inner)
      : client_(client),
        held_bytes_(held_bytes),
        link_{.executor = executor,
              .new_inner = std::move(inner),
              .has_output = Signal(executor),
              .task_ended = Signal(executor)} {}

  Task<void> Serve() {
    if (!Open()) co_return;
    Spawn(link_.executor, WriteFrames());
    co_await ReadFrames();
    closed_ = true;
    client_.Close();
    link_.has_output.Notify();
    for (const auto& [id, relay] : relays_) relay->Close();
    relays_.clear();
    while (writing_ || link_.relays > 0) co_await link_.task_ended.Wait();
  }

 private:
  bool Open() {
    nghttp2_session_callbacks* callbacks = nullptr;
    if (nghttp2_session_callbacks_new(&callbacks) != 0) return false;
    const Owned<nghttp2_session_callbacks> owned_callbacks(callbacks,
                                                           nghttp2_session_callbacks_del);
    nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, OnBegin);
    nghttp2_session_callbacks_set_on_header_callback(callbacks, OnField);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, OnData);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, OnFrame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, OnClose);

    nghttp2_option* options = nullptr;
    if (nghttp2_option_new(&options) != 0) return false;
    const Owned<nghttp2_option> owned_options(options, nghttp2_option_del);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);

    if (nghttp2_session_server_new2(&link_.session, callbacks, this, options) != 0) return false;
    session_.reset(link_.session);
    const auto settings = std::to_array<nghttp2_settings_entry>(
        {{NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, kMaxStreams},
         {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, kMaxHeadBytes}});
    return nghttp2_submit_settings(link_.session, NGHTTP2_FLAG_NONE, settings.data(),
                                   settings.size()) == 0;
  }

  // Even after a GOAWAY, wait for the client to close. A reset could make it lose the last
  // response.
  Task<void> ReadFrames() {
    std::string input;
    while (nghttp2_session_get_outbound_queue_size(link_.session) <= kMaxQueuedFrames) {
      const Clock::duration timeout = relays_.empty() ? kIdleTimeout : kIdleTimeout + kStallTimeout;
      const absl::Status read = co_await client_.ReadSome(input, timeout);
      const auto* bytes = reinterpret_cast<const uint8_t*>(input.data());
      if (!read.ok() || nghttp2_session_mem_recv(link_.session, bytes, input.size()) < 0) break;
      link_.has_output.Notify();
    }
  }

  Task<void> WriteFrames() {
    std::string output;
    while (!closed_ && TakeOutput(output)) {
      if (output.empty()) {
        co_await link_.has_output.Wait();
        continue;
      }
      const absl::Status written = co_await client_.Write(output);
      if (!written.ok()) break;
    }
    client_.Close();
    writing_ = false;
    link_.task_ended.Notify();
  }

  bool TakeOutput(std::string& output) {
    output.clear();
    while (output.size() < kWriteBytes) {
      const uint8_t* data = nullptr;
      const ssize_t size = nghttp2_session_mem_send(link_.session, &data);
      if (size <= 0) return size == 0;
      output.append(reinterpret_cast<const char*>(data), size);
    }
    return true;
  }

  static Session& Of(void* self) { return *static_cast<Session*>(self); }

  Http2Stream* Find(int32_t id) {
    const auto found = relays_.find(id);
    return found == relays_.end() ? nullptr : found->second.get();
  }

  static int OnBegin(nghttp2_session* session, const nghttp2_frame* frame, void* self) {
    if (!BeginsRequest(*frame)) return 0;
    const int32_t id = frame->hd.stream_id;
    if (auto relay = Http2Stream::Create(Of(self).link_, id, Of(self).held_bytes_)) {
      Of(self).relays_.emplace(id, std::move(relay));
      return 0;
    }
    return nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, id, NGHTTP2_REFUSED_STREAM);
  }

  // Trailers are dropped, as they are in HTTP/1.1.
  static int OnField(nghttp2_session*, const nghttp2_frame* frame, const uint8_t* name,
                     size_t name_size, const uint8_t* value, size_t value_size, uint8_t,
                     void* self) {
    Http2Stream* relay = Of(self).Find(frame->hd.stream_id);
    if (relay != nullptr && BeginsRequest(*frame)) {
      relay->OnField(View(name, name_size), View(value, value_size));
    }
    return 0;
  }

  // Each stream's own window bounds what is held, so one that is slow need not stop the others.
  static int OnData(nghttp2_session* session, uint8_t, int32_t id, const uint8_t* data, size_t size,
                    void* self) {
    if (Http2Stream* relay = Of(self).Find(id)) relay->OnData(View(data, size));
    return nghttp2_session_consume_connection(session, size);
  }

  static int OnFrame(nghttp2_session*, const nghttp2_frame* frame, void* self) {
    Http2Stream* relay = Of(self).Find(frame->hd.stream_id);
    if (relay == nullptr || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA)) {
      return 0;
    }
    const bool ended = (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
    if (BeginsRequest(*frame)) relay->OnHead(ended);
    if (ended) relay->OnEnd();
    return 0;
  }

  static int OnClose(nghttp2_session*, int32_t id, uint32_t, void* self) {
    if (auto entry = Of(self).relays_.extract(id)) entry.mapped()->Close();
    return 0;
  }

  Stream& client_;
  MemoryBudget& held_bytes_;
  Http2Link link_;
  Owned<nghttp2_session> session_{nullptr, nghttp2_session_del};
  std::map<int32_t, std::shared_ptr<Http2Stream>> relays_;  // Of the open streams.
  bool writing_ = true;
  bool closed_ = false;
};

}  // namespace

Task<void> ServeHttp2(Stream& client, MemoryBudget& held_bytes, NewInnerConnection new_inner) {
  const Executor executor = co_await asio::this_coro::executor;
  Session session(executor, client, held_bytes, std::move(new_inner));
  co_await session.Serve();
}

}  // namespace sandy::gateway

#include "gateway/http2/stream.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <tuple>
#include <vector>

#include "gateway/limits.h"

namespace sandy::gateway {
namespace {

// About what a stream costs beyond an HTTP/1.1 exchange: its window, its head and its buffers.
constexpr size_t kStreamBytes = 192 * kKiB;
constexpr int kPipeBytes = 16 * kKiB;

// Wraps a Unix socket as a Tcp::socket. This works because Stream needs nothing specific to TCP.
absl::StatusOr<Tcp::socket> Adopt(const Executor& executor, UniqueFd fd) {
  RETURN_IF_ERROR(Sys(setsockopt(fd.get(), SOL_SOCKET, SO_SNDBUF, &kPipeBytes, sizeof kPipeBytes),
                      "size a socket pair"));
  Tcp::socket socket(executor);
  boost::system::error_code error;
  std::ignore = socket.assign(Tcp::v4(), fd.get(), error);
  if (error) return absl::InternalError(error.message());
  std::ignore = fd.Release();
  return socket;
}

// nghttp2 copies the bytes, and changes none.
uint8_t* Bytes(const std::string& text) {
  return reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
}

}  // namespace

std::shared_ptr<Http2Stream> Http2Stream::Create(Http2Link& link, int32_t id,
                                                 MemoryBudget& held_bytes) {
  auto relay = std::make_shared<Http2Stream>(link, id, held_bytes);
  return relay->charge_.Take(kStreamBytes) ? relay : nullptr;
}

Http2Stream::Http2Stream(Http2Link& link, int32_t id, MemoryBudget& held_bytes)
    : link_(link),
      id_(id),
      charge_(kStreamBytes, &held_bytes),
      request_grew_(link.executor),
      response_drained_(link.executor) {
  ++link_.relays;
}

Http2Stream::~Http2Stream() {
  --link_.relays;
  link_.task_ended.Notify();
}

void Http2Stream::OnField(absl::string_view name, absl::string_view value) {
  translator_.AddField(name, value);
}

void Http2Stream::OnHead(bool ended) {
  absl::StatusOr<std::string> head = translator_.Head(ended);
  if (!head.ok()) {
    Refuse(head.status());
  } else if (!OpenInner().ok()) {
    Reset(NGHTTP2_REFUSED_STREAM);
  } else {
    Spawn(link_.executor, ServeInner(shared_from_this()));
    Spawn(link_.executor, Upload(shared_from_this(), *std::move(head)));
    Spawn(link_.executor, Download(shared_from_this()));
  }
}

void Http2Stream::OnData(absl::string_view data) {
  if (!pipe_) {
    nghttp2_session_consume_stream(link_.session, id_, data.size());
    return;
  }
  request_.append(data.data(), data.size());
  request_grew_.Notify();
}

void Http2Stream::OnEnd() {
  request_ended_ = true;
  request_grew_.Notify();
}

void Http2Stream::Close() {
  closed_ = true;
  if (inner_) inner_->Close();
  if (pipe_) pipe_->Close();
  request_grew_.Notify();
  response_drained_.Notify();
}

absl::Status Http2Stream::OpenInner() {
  std::array<int, 2> ends = {};
  RETURN_IF_ERROR(
      Sys(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()), "socketpair"));
  UniqueFd our_end(ends[0]);
  UniqueFd their_end(ends[1]);
  ASSIGN_OR_RETURN(Tcp::socket ours, Adopt(link_.executor, std::move(our_end)));
  ASSIGN_OR_RETURN(Tcp::socket theirs, Adopt(link_.executor, std::move(their_end)));
  pipe_.emplace(std::move(ours));
  inner_ = link_.new_inner(std::move(theirs));
  return absl::OkStatus();
}

Task<void> Http2Stream::ServeInner([[maybe_unused]] std::shared_ptr<Http2Stream> self) {
  co_await inner_->Serve();
  inner_.reset();
}

// An answer can come before the whole request has gone. The rest is then discarded.
Task<void> Http2Stream::Upload([[maybe_unused]] std::shared_ptr<Http2Stream> self,
                               std::string head) {
  absl::Status written = co_await pipe_->Write(head);
  bool last = false;
  while (!closed_ && !last) {
    if (request_.empty() && !request_ended_) {
      co_await request_grew_.Wait();
      continue;
    }
    last = request_ended_;
    const std::string data = std::exchange(request_, {});
    const absl::StatusOr<std::string> framed = translator_.Body(data, last);
    if (!framed.ok()) {
      Reset(NGHTTP2_PROTOCOL_ERROR);
      break;
    }
    if (written.ok()) written = co_await pipe_->Write(*framed);
    if (closed_) break;
    nghttp2_session_consume_stream(link_.session, id_, data.size());
    link_.has_output.Notify();
  }
}

Task<void> Http2Stream::Download([[maybe_unused]] std::shared_ptr<Http2Stream> self) {
  HttpParser parser(translator_.IsHead() ? HttpParser::Kind::kResponseToHead
                                         : HttpParser::Kind::kResponse);
  // The inner connection's deadlines end an exchange that stalls.
  absl::Status status = co_await pipe_->ReadHead(parser, kNoTimeout);
  if (status.ok() && !closed_) Respond(ResponseFields(parser.head()));
  std::string piece;
  while (status.ok() && !closed_ && !response_ended_) {
    if (!response_.empty()) {
      co_await response_drained_.Wait();
      continue;
    }
    status = co_await pipe_->ReadBody(parser, piece, kNoTimeout);
    if (!status.ok() || closed_) break;
    response_.swap(piece);
    response_ended_ = parser.done();
    nghttp2_session_resume_data(link_.session, id_);
    link_.has_output.Notify();
  }
  // An answer that broke off must not look complete.
  if (!status.ok()) Reset(NGHTTP2_INTERNAL_ERROR);
  pipe_->Close();
}

void Http2Stream::Respond(const Headers& fields) {
  std::vector<nghttp2_nv> pairs;
  for (const auto& [name, value] : fields) {
    pairs.push_back({Bytes(name), Bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE});
  }
  const nghttp2_data_provider body = {.source = {.ptr = this}, .read_callback = ReadResponse};
  if (nghttp2_submit_response(link_.session, id_, pairs.data(), pairs.size(), &body) != 0) {
    Reset(NGHTTP2_INTERNAL_ERROR);
  }
  link_.has_output.Notify();
}

void Http2Stream::Refuse(const absl::Status& why) {
  if (!translator_.IsHead()) response_ = "Sandy refused a " + Message(why) + "\n";
  response_ended_ = true;
  Respond({{":status", "400"}, {"content-type", "text/plain; charset=utf-8"}});
}

void Http2Stream::Reset(uint32_t code) {
  if (closed_) return;
  nghttp2_submit_rst_stream(link_.session, NGHTTP2_FLAG_NONE, id_, code);
  link_.has_output.Notify();
  Close();
}

// nghttp2 calls this only while the stream is open, and until then the session owns this object.
ssize_t Http2Stream::ReadResponse(nghttp2_session*, int32_t, uint8_t* buffer, size_t size,
                                  uint32_t* flags, nghttp2_data_source* source, void*) {
  Http2Stream& relay = *static_cast<Http2Stream*>(source->ptr);
  if (relay.response_.empty() && !relay.response_ended_) return NGHTTP2_ERR_DEFERRED;
  const size_t count = std::min(size, relay.response_.size());
  std::copy_n(relay.response_.begin(), count, buffer);
  relay.response_.erase(0, count);
  if (relay.response_.empty()) {
    if (relay.response_ended_) *flags |= NGHTTP2_DATA_FLAG_EOF;
    relay.response_drained_.Notify();
  }
  return static_cast<ssize_t>(count);
}

}  // namespace sandy::gateway

#include "gateway/net/stream.h"

#include <poll.h>

#include <array>
#include <optional>
#include <tuple>

#include <absl/strings/str_cat.h>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/error.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/beast/core/error.hpp>
#include <boost/beast/core/tcp_stream.hpp>

namespace sandy::gateway {
namespace {

using boost::system::error_code;

constexpr size_t kReadBytes = 16 * kKiB;  // One TLS record.
constexpr std::chrono::seconds kLingerTime{5};
constexpr std::chrono::milliseconds kWatchInterval{100};
constexpr char kTlsHandshakeRecord = 0x16;

auto Into(error_code& error) { return asio::redirect_error(asio::use_awaitable, error); }

absl::Status ToStatus(const error_code& error) {
  if (!error) return absl::OkStatus();
  if (error == boost::beast::error::timeout) return absl::DeadlineExceededError("timed out");
  if (error == asio::error::eof) return absl::OutOfRangeError("the connection closed");
  if (error == asio::ssl::error::stream_truncated || error == asio::error::operation_aborted ||
      error == asio::error::bad_descriptor) {
    return absl::AbortedError("the connection closed");
  }
  return absl::UnavailableError(error.message());
}

// A head and its body are separate writes, and the second must not wait for an acknowledgement.
void SendAtOnce(Tcp::socket& socket) {
  error_code not_open;
  std::ignore = socket.set_option(Tcp::no_delay(true), not_open);
}

bool HasEvent(Tcp::socket& socket, short event) {
  pollfd watched = {.fd = socket.native_handle(), .events = event};
  return !socket.is_open() || poll(&watched, 1, 0) != 0;
}

}  // namespace

struct Stream::Layers {
  explicit Layers(Tcp::socket socket) : tcp(std::move(socket)) {}

  boost::beast::tcp_stream tcp;
  std::optional<asio::ssl::stream<boost::beast::tcp_stream&>> tls;
  std::array<char, kReadBytes> buffer;
};

// Detects that the peer has closed. A TLS peer sends an alert first, and unread input makes every
// wait for readability return at once. So once there is input, this polls on a timer instead.
struct Stream::Watch {
  Watch(Tcp::socket& watched, std::function<void()> callback)
      : socket(watched), timer(watched.get_executor()), gone(std::move(callback)) {}

  // This may run after the Stream is gone, but then `weak` has expired.
  static void Check(const std::weak_ptr<Watch>& weak) {
    const std::shared_ptr<Watch> watch = weak.lock();
    if (!watch) return;
    if (HasEvent(watch->socket, POLLRDHUP)) {
      watch->gone();
      return;
    }
    watch->timer.expires_after(kWatchInterval);
    watch->timer.async_wait([weak](const error_code&) { Check(weak); });
  }

  Tcp::socket& socket;
  asio::steady_timer timer;
  std::function<void()> gone;
};

Stream::Stream(Tcp::socket socket) : layers_(std::make_unique<Layers>(std::move(socket))) {
  SendAtOnce(layers_->tcp.socket());
}

Stream::~Stream() = default;

Task<absl::Status> Stream::Connect(Tcp::endpoint address) {
  error_code error;
  layers_->tcp.expires_after(kConnectTimeout);
  co_await layers_->tcp.async_connect(address, Into(error));
  SendAtOnce(layers_->tcp.socket());
  co_return ToStatus(error);
}

Task<absl::StatusOr<bool>> Stream::StartsWithTls() {
  const Clock::time_point deadline = Clock::now() + kIdleTimeout;
  while (input_.empty()) CO_RETURN_IF_ERROR(co_await Fill(deadline));
  co_return input_.front() == kTlsHandshakeRecord;
}

Task<absl::Status> Stream::Handshake(Owned<SSL> session) {
  error_code error;
  const auto role = SSL_is_server(session.get()) ? asio::ssl::stream_base::server
                                                 : asio::ssl::stream_base::client;
  auto& tls = layers_->tls.emplace(layers_->tcp, session.release());
  layers_->tcp.expires_after(kHandshakeTimeout);
  // Nothing that came before the handshake may later pass for protected input.
  const std::string early = std::exchange(input_, "");
  const asio::const_buffer first_bytes = asio::buffer(early);
  co_await tls.async_handshake(role, first_bytes, Into(error));
  if (const long result = SSL_get_verify_result(tls.native_handle()); result != X509_V_OK) {
    co_return absl::UnavailableError(
        absl::StrCat("its certificate is not trusted: ", X509_verify_cert_error_string(result)));
  }
  co_return ToStatus(error);
}

// Returns a copy, because OpenSSL invalidates the original if its connection ends without
// close_notify.
Owned<SSL_SESSION> Stream::Resumption() {
  const SSL* const tls = layers_->tls ? layers_->tls->native_handle() : nullptr;
  const SSL_SESSION* const session =
      tls != nullptr && SSL_session_reused(tls) == 0 ? SSL_get_session(tls) : nullptr;
  const bool resumable = session != nullptr && SSL_SESSION_is_resumable(session) == 1;
  return {resumable ? SSL_SESSION_dup(session) : nullptr, SSL_SESSION_free};
}

Task<absl::Status> Stream::Fill(Clock::time_point deadline) {
  error_code error;
  size_t count = 0;
  const asio::mutable_buffer space = asio::buffer(layers_->buffer);
  layers_->tcp.expires_at(deadline);
  if (layers_->tls) {
    count = co_await layers_->tls->async_read_some(space, Into(error));
  } else {
    count = co_await layers_->tcp.async_read_some(space, Into(error));
  }
  input_.append(layers_->buffer.data(), count);
  co_return ToStatus(error);
}

Task<absl::Status> Stream::ReadHead(HttpParser& parser, Clock::duration timeout) {
  const Clock::time_point deadline = Clock::now() + timeout;
  std::string no_body;
  while (true) {
    CO_RETURN_IF_ERROR(parser.Feed(input_, no_body));
    if (parser.head_done()) co_return absl::OkStatus();
    CO_RETURN_IF_ERROR(co_await Fill(deadline));
  }
}

Task<absl::Status> Stream::ReadBody(HttpParser& parser, std::string& piece,
                                    Clock::duration timeout) {
  const Clock::time_point deadline = Clock::now() + timeout;
  piece.clear();
  while (true) {
    CO_RETURN_IF_ERROR(parser.Feed(input_, piece));
    if (parser.done() || !piece.empty()) co_return absl::OkStatus();
    const absl::Status filled = co_await Fill(deadline);
    if (absl::IsOutOfRange(filled)) co_return parser.FeedEnd();
    CO_RETURN_IF_ERROR(filled);
  }
}

Task<absl::Status> Stream::ReadSome(std::string& piece, Clock::duration timeout) {
  const Clock::time_point deadline = Clock::now() + timeout;
  while (input_.empty()) CO_RETURN_IF_ERROR(co_await Fill(deadline));
  piece = std::exchange(input_, "");
  co_return absl::OkStatus();
}

Task<absl::Status> Stream::Write(absl::string_view data) {
  error_code error;
  asio::const_buffer rest(data.data(), data.size());
  while (!error && rest.size() > 0) {
    size_t count = 0;
    layers_->tcp.expires_after(kStallTimeout);
    if (layers_->tls) {
      count = co_await layers_->tls->async_write_some(rest, Into(error));
    } else {
      count = co_await layers_->tcp.async_write_some(rest, Into(error));
    }
    rest += count;
  }
  co_return ToStatus(error);
}

void Stream::FinishWriting() {
  error_code closed_already;
  std::ignore = layers_->tcp.socket().shutdown(Tcp::socket::shutdown_send, closed_already);
}

Task<void> Stream::Linger() {
  const Clock::time_point deadline = Clock::now() + kLingerTime;
  absl::Status status;
  while (status.ok()) {
    input_.clear();
    status = co_await Fill(deadline);
  }
}

bool Stream::IsQuiet() {
  if (layers_->tls) {
    SSL* session = layers_->tls->native_handle();
    if (SSL_has_pending(session) || BIO_ctrl_pending(SSL_get_rbio(session)) > 0) return false;
  }
  return input_.empty() && !HasEvent(layers_->tcp.socket(), POLLIN);
}

void Stream::WatchForClose(std::function<void()> gone) {
  Tcp::socket& socket = layers_->tcp.socket();
  watch_ = std::make_shared<Watch>(socket, std::move(gone));
  socket.async_wait(Tcp::socket::wait_read,
                    [watch = std::weak_ptr(watch_)](const error_code&) { Watch::Check(watch); });
}

void Stream::StopWatching() {
  watch_.reset();
  error_code closed_already;
  std::ignore = layers_->tcp.socket().cancel(closed_already);
}

void Stream::Close() { layers_->tcp.close(); }

}  // namespace sandy::gateway

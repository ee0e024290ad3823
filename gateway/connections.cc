#include "gateway/connections.h"

#include <functional>

#include <absl/strings/ascii.h>
#include <absl/time/clock.h>

#include "gateway/egress/opaque.h"
#include "gateway/exchange.h"
#include "gateway/http/http1.h"
#include "gateway/http2/server.h"
#include "gateway/limits.h"
#include "gateway/upstream_connection.h"

namespace sandy::gateway {
namespace {

// A connection counts as idle only after this long. A client with queued requests reuses it
// immediately, and would see a reset if it were closed.
constexpr std::chrono::milliseconds kIdleAfter{500};

constexpr bool kNeverCrowded = false;

DialledAddress DialledBy(const Tcp::socket& socket) {
  boost::system::error_code error;
  const Tcp::endpoint local = socket.local_endpoint(error);
  if (error || !local.address().is_v4()) return {};
  return {.address = local.address().to_v4().to_uint(), .port = local.port()};
}

std::string HostOf(const Head& head) {
  const absl::string_view host = head.headers.Get("host");
  return absl::AsciiStrToLower(host.substr(0, host.find(':')));
}

class TcpConnection final : public Connection {
 public:
  TcpConnection(std::shared_ptr<Run> run, DialledAddress dialled,
                std::optional<AdmittedServer> site, Tcp::socket socket, const bool& crowded)
      : run_(std::move(run)),
        dialled_(dialled),
        admitted_server_(std::move(site)),
        client_(std::move(socket)),
        upstream_connection_(*run_),
        at_capacity_(crowded) {}

  Task<void> Serve() override {
    if (admitted_server_) co_return co_await ServeRequests();
    // Check for opaque TCP before reading anything, because the server may speak first.
    if (run_->server_directory().IsOpaque(dialled_)) {
      const ServerAddress server = {.host = run_->server_directory().HostAt(dialled_),
                                    .port = dialled_.port};
      co_return co_await RelayOpaque(*run_, server, client_, upstream_connection_);
    }
    // Check the port before reading too. An HTTP client may still send its request, so that the
    // response can explain the refusal.
    const std::optional<WrongPort> wrong = run_->server_directory().FindWrongPort(dialled_);
    if (wrong && !wrong->host.empty()) ReportRefusal(wrong->host, wrong->reason);
    if (wrong && !wrong->takes_http) co_return;
    const absl::StatusOr<bool> tls = co_await client_.StartsWithTls();
    if (!tls.ok()) {
      if (wrong) ReportRefusal(wrong->host, wrong->reason);
      co_return;
    }
    if (*tls) {
      const absl::Status secured = co_await Handshake();
      if (!secured.ok() || !admitted_server_) co_return;
    }
    if (handshake_state_.http2) {
      const NewInnerConnection inner =
          std::bind_front(NewAdmittedConnection, run_, *admitted_server_);
      co_return co_await ServeHttp2(client_, run_->held_bytes(), inner);
    }
    co_await ServeRequests();
  }

  void Close() override {
    client_.Close();
    upstream_connection_.Close();
  }

  bool IsIdle() override {
    return idle_since_ && Clock::now() - *idle_since_ > kIdleAfter && client_.IsQuiet();
  }

 private:
  Task<absl::Status> Handshake() {
    handshake_state_.admit = [this](const std::string& name) -> absl::StatusOr<std::string> {
      ASSIGN_OR_RETURN(admitted_server_,
                       run_->server_directory().Admit(dialled_, name, /*tls=*/true));
      return admitted_server_->server.host;
    };
    absl::StatusOr<Owned<SSL>> session = run_->shared().authority.NewSession(handshake_state_);
    CO_RETURN_IF_ERROR(session.status());
    Task<absl::Status> handshake = client_.Handshake(*std::move(session));
    const absl::Status status = co_await std::move(handshake);
    if (handshake_state_.refusal.empty() && absl::IsUnavailable(status)) {
      handshake_state_.refusal = "the TLS handshake failed: " + Message(status);
    }
    if (!handshake_state_.refusal.empty())
      ReportRefusal(handshake_state_.server_name, handshake_state_.refusal);
    co_return status;
  }

  Task<void> ServeRequests() {
    bool reusable = true;
    while (reusable) {
      HttpParser parser(HttpParser::Kind::kRequest);
      const absl::Status read = co_await client_.ReadHead(parser, kIdleTimeout);
      idle_since_.reset();
      if (absl::IsInvalidArgument(read)) co_await Refuse(parser.head(), read);
      if (!read.ok()) break;
      // Without TLS, the first request says which host the connection is for.
      if (!admitted_server_) {
        absl::StatusOr<AdmittedServer> site =
            run_->server_directory().Admit(dialled_, HostOf(parser.head()), false);
        if (!site.ok()) co_return co_await Refuse(parser.head(), site.status());
        admitted_server_ = *std::move(site);
      }
      Exchange exchange(*run_, *admitted_server_, client_, parser, upstream_connection_,
                        at_capacity_);
      reusable = co_await exchange.Serve();
      idle_since_ = Clock::now();
    }
  }

  Task<void> Refuse(const Head& head, absl::Status why) {
    ReportRefusal(admitted_server_ ? admitted_server_->server.host : HostOf(head), why.message());
    const AdmittedServer site = admitted_server_.value_or(AdmittedServer());
    const std::string response = FormatResponse(
        NewDestination(*run_, site, head)->Error(403, why.message()), head.method, /*close=*/true);
    const absl::Status written = co_await client_.Write(response);
    if (written.ok()) co_await client_.Linger();
  }

  void ReportRefusal(const std::string& host, absl::string_view refusal) {
    run_->ReportRefusal(Intent::CONNECTION,
                        host.empty() ? run_->server_directory().HostAt(dialled_) : host, refusal);
  }

  std::shared_ptr<Run> run_;
  DialledAddress dialled_;
  HandshakeState handshake_state_;
  std::optional<AdmittedServer> admitted_server_;
  Stream client_;
  UpstreamConnection upstream_connection_;
  const bool& at_capacity_;
  std::optional<Clock::time_point> idle_since_;
};

class ImdsConnection final : public Connection {
 public:
  ImdsConnection(std::shared_ptr<Run> run, Tcp::socket socket)
      : run_(std::move(run)), client_(std::move(socket)) {}

  Task<void> Serve() override {
    HttpParser parser(HttpParser::Kind::kRequest);
    const absl::Status read = co_await client_.ReadHead(parser, kHandshakeTimeout);
    if (!read.ok()) co_return;
    const std::string response = FormatResponse(run_->imds().Answer(parser.head(), absl::Now()),
                                                parser.head().method, /*close=*/true);
    const absl::Status written = co_await client_.Write(response);
    if (written.ok() && !parser.done()) co_await client_.Linger();
  }

  void Close() override { client_.Close(); }
  bool IsIdle() override { return false; }

 private:
  std::shared_ptr<Run> run_;
  Stream client_;
};

}  // namespace

std::unique_ptr<Connection> NewTcpConnection(std::shared_ptr<Run> run, Tcp::socket socket,
                                             const bool& crowded) {
  const DialledAddress dialled = DialledBy(socket);
  return std::make_unique<TcpConnection>(std::move(run), dialled, std::nullopt, std::move(socket),
                                         crowded);
}

std::unique_ptr<Connection> NewAdmittedConnection(std::shared_ptr<Run> run, AdmittedServer site,
                                                  Tcp::socket socket) {
  return std::make_unique<TcpConnection>(std::move(run), DialledAddress(), std::move(site),
                                         std::move(socket), kNeverCrowded);
}

std::unique_ptr<Connection> NewImdsConnection(std::shared_ptr<Run> run, Tcp::socket socket) {
  return std::make_unique<ImdsConnection>(std::move(run), std::move(socket));
}

}  // namespace sandy::gateway

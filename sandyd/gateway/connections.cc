#include "sandyd/gateway/connections.h"

#include <absl/time/clock.h>

#include "sandyd/gateway/aws/errors.h"
#include "sandyd/gateway/exchange.h"
#include "sandyd/gateway/http1.h"
#include "sandyd/gateway/limits.h"
#include "sandyd/gateway/origin.h"

namespace sandy::gateway {
namespace {

// A client with requests in its queue reuses a connection at once, and would see a reset.
constexpr std::chrono::milliseconds kIdleAfter{500};

class HttpsConnection final : public Connection {
 public:
  HttpsConnection(std::shared_ptr<Run> run, Tcp::socket socket, const bool& crowded)
      : run_(std::move(run)), client_(std::move(socket)), origin_(*run_), crowded_(crowded) {}

  Task<void> Serve() override {
    const absl::Status secured = co_await Handshake();
    if (!secured.ok() || !endpoint_) co_return;
    bool reusable = true;
    while (reusable) {
      HttpParser parser(HttpParser::Kind::kRequest);
      const absl::Status read = co_await client_.ReadHead(parser, kIdleTimeout);
      idle_since_.reset();
      if (absl::IsInvalidArgument(read)) co_await RefuseMalformed(read);
      if (!read.ok()) break;
      Exchange exchange(*run_, hello_.server_name, *endpoint_, client_, parser, origin_, crowded_);
      reusable = co_await exchange.Serve();
      idle_since_ = Clock::now();
    }
  }

  void Close() override {
    client_.Close();
    origin_.Close();
  }

  bool IsIdle() override {
    return idle_since_ && Clock::now() - *idle_since_ > kIdleAfter && client_.IsQuiet();
  }

 private:
  Task<absl::Status> Handshake() {
    hello_.admit = [this](const std::string& name) -> absl::Status {
      ASSIGN_OR_RETURN(endpoint_, run_->FindEndpoint(name));
      return absl::OkStatus();
    };
    absl::StatusOr<Owned<SSL>> session = run_->shared().authority.NewSession(hello_);
    CO_RETURN_IF_ERROR(session.status());
    Task<absl::Status> handshake = client_.Handshake(*std::move(session));
    const absl::Status status = co_await std::move(handshake);
    if (hello_.refusal.empty() && absl::IsUnavailable(status)) {
      hello_.refusal = "the TLS handshake failed: " + Message(status);
    }
    if (!hello_.refusal.empty())
      run_->Notice(Intent::CONNECTION, hello_.server_name, hello_.refusal);
    co_return status;
  }

  Task<void> RefuseMalformed(absl::Status why) {
    run_->Notice(Intent::CONNECTION, hello_.server_name, why.message());
    const std::string response = FormatResponse(
        RefusalResponse(endpoint_->api().protocol, why.message()), "", /*close=*/true);
    const absl::Status written = co_await client_.Write(response);
    if (written.ok()) co_await client_.Linger();
  }

  std::shared_ptr<Run> run_;
  Hello hello_;
  std::optional<Endpoint> endpoint_;
  Stream client_;
  Origin origin_;
  const bool& crowded_;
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

std::unique_ptr<Connection> NewHttpsConnection(std::shared_ptr<Run> run, Tcp::socket socket,
                                               const bool& crowded) {
  return std::make_unique<HttpsConnection>(std::move(run), std::move(socket), crowded);
}

std::unique_ptr<Connection> NewImdsConnection(std::shared_ptr<Run> run, Tcp::socket socket) {
  return std::make_unique<ImdsConnection>(std::move(run), std::move(socket));
}

}  // namespace sandy::gateway

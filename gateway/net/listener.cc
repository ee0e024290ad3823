#include "gateway/net/listener.h"

#include <algorithm>
#include <array>
#include <list>

#include <boost/asio/ip/udp.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/use_awaitable.hpp>

#include "gateway/net/dns.h"

namespace sandy::gateway {
namespace {

using boost::system::error_code;
using Udp = asio::ip::udp;

constexpr size_t kMaxDnsPacketBytes = 512;
constexpr std::chrono::milliseconds kRetryPause{100};

// After a failure that may repeat at once, such as running out of descriptors.
Task<void> Pause(Executor executor) {
  Signal never(executor);
  co_await never.Wait(kRetryPause);
}

// The coroutines of both listeners hold a shared_ptr to their object, to keep it alive.

class TcpListener final : public Listener {
 public:
  TcpListener(const Executor& executor, UniqueFd socket, size_t max_connections,
              ConnectionFactory factory)
      : acceptor_(executor, Tcp::v4(), socket.Release()),
        changed_(executor),
        max_connections_(max_connections),
        factory_(std::move(factory)) {}

  Task<void> Accept(std::shared_ptr<TcpListener> self) {
    while (acceptor_.is_open()) {
      error_code error;
      Tcp::socket socket(acceptor_.get_executor());
      co_await acceptor_.async_accept(socket, asio::redirect_error(asio::use_awaitable, error));
      if (error && acceptor_.is_open()) co_await Pause(acceptor_.get_executor());
      if (error) continue;
      while (acceptor_.is_open() && connections_.size() >= max_connections_) {
        at_capacity_ = true;
        CloseOneIdle();
        co_await changed_.Wait(kRetryPause);
      }
      at_capacity_ = false;
      if (!acceptor_.is_open()) break;
      connections_.push_back(factory_(std::move(socket), at_capacity_));
      Spawn(acceptor_.get_executor(), Serve(self, std::prev(connections_.end())));
    }
  }

  void Close() override {
    acceptor_.close();
    for (const auto& connection : connections_) connection->Close();
    changed_.Notify();
  }

 private:
  using Connections = std::list<std::unique_ptr<Connection>>;

  static Task<void> Serve(std::shared_ptr<TcpListener> self, Connections::iterator connection) {
    co_await (*connection)->Serve();
    self->connections_.erase(connection);
    self->changed_.Notify();
  }

  void CloseOneIdle() {
    const auto oldest = std::ranges::find_if(connections_, &Connection::IsIdle);
    if (oldest != connections_.end()) (*oldest)->Close();
  }

  Tcp::acceptor acceptor_;
  Signal changed_;
  size_t max_connections_;
  ConnectionFactory factory_;
  Connections connections_;
  bool at_capacity_ = false;
};

class DnsListener final : public Listener {
 public:
  DnsListener(std::shared_ptr<Run> run, UniqueFd socket)
      : run_(std::move(run)), socket_(run_->shared().executor, Udp::v4(), socket.Release()) {}

  Task<void> Serve([[maybe_unused]] std::shared_ptr<DnsListener> self) {
    std::array<char, kMaxDnsPacketBytes> packet = {};
    while (socket_.is_open()) {
      error_code error;
      Udp::endpoint sender;
      const size_t size = co_await socket_.async_receive_from(
          asio::buffer(packet), sender, asio::redirect_error(asio::use_awaitable, error));
      if (error && socket_.is_open()) co_await Pause(socket_.get_executor());
      const std::optional<DnsQuery> query = DnsQuery::Parse({packet.data(), size});
      if (error || !query) continue;
      const std::string answer = Answer(*query);
      co_await socket_.async_send_to(asio::buffer(answer), sender,
                                     asio::redirect_error(asio::use_awaitable, error));
    }
  }

  void Close() override { socket_.close(); }

 private:
  std::string Answer(const DnsQuery& query) {
    const absl::StatusOr<uint32_t> address = run_->server_directory().Resolve(query.name());
    if (address.ok()) return query.AddressAnswer(*address);
    run_->ReportRefusal(Intent::LOOKUP, query.name(), address.status().message());
    return query.NoSuchNameAnswer();
  }

  std::shared_ptr<Run> run_;
  Udp::socket socket_;
};

}  // namespace

std::shared_ptr<Listener> ListenTcp(const Executor& executor, UniqueFd socket,
                                    size_t max_connections, ConnectionFactory factory) {
  auto listener = std::make_shared<TcpListener>(executor, std::move(socket), max_connections,
                                                std::move(factory));
  Spawn(executor, listener->Accept(listener));
  return listener;
}

std::shared_ptr<Listener> ListenDns(std::shared_ptr<Run> run, UniqueFd socket) {
  const Executor executor = run->shared().executor;
  auto listener = std::make_shared<DnsListener>(std::move(run), std::move(socket));
  Spawn(executor, listener->Serve(listener));
  return listener;
}

}  // namespace sandy::gateway

// The network around a gateway under test: a namespace, a client and an upstream server.
#pragma once

#include <future>
#include <memory>
#include <string>
#include <vector>

#include "gateway/http/http_parser.h"
#include "gateway/net/tls.h"
#include "lib/base/fd.h"

namespace sandy::gateway::loopback {

// How long any one step may take before the test gives up on it.
inline constexpr int kPatienceSeconds = 60;

// While this lives, the calling thread and all that it starts are in a new network namespace that
// has only loopback. So port 443 is free, and nothing can leave the machine.
class PrivateNetwork {
 public:
  PrivateNetwork();
  PrivateNetwork(const PrivateNetwork&) = delete;
  PrivateNetwork& operator=(const PrivateNetwork&) = delete;
  ~PrivateNetwork();

 private:
  UniqueFd original_;
};

// A socket on every address of the namespace. It listens if `type` is SOCK_STREAM.
UniqueFd Bind(int type, uint16_t port);
// A socket that is connected to a port of 127.0.0.1.
UniqueFd Connect(int type, uint16_t port);

struct ClientRequest {
  std::string url;
  std::string address;  // What to dial in place of the URL's host.
  std::string ca_pem;
  std::vector<std::string> headers;
  std::string body;      // If not empty, the request is a POST.
  std::string aws_keys;  // "ID:SECRET", to sign for EC2 in us-east-1.
  bool http2 = false;
  bool hangs_up = false;  // At the first byte of the reply's body.
};

struct ClientReply {
  std::string error;  // Empty if the whole reply came.
  long status = 0;
  bool http2 = false;
  std::string body;
};

// Makes the request with libcurl, on another thread.
std::future<ClientReply> Fetch(ClientRequest request);

// The server's end of one connection.
class ServerConnection {
 public:
  // Without a `tls` session, it speaks plain HTTP.
  ServerConnection(UniqueFd socket, SSL* tls);

  struct Received {
    Head head;
    std::string body;
  };
  absl::StatusOr<Received> ReadRequest();
  bool Write(absl::string_view bytes);
  // Waits for the next input, and says whether it is the connection's end.
  bool IsClosedByPeer();

 private:
  UniqueFd socket_;
  Owned<BIO> stream_;
};

// A server that the test drives step by step. It has a certificate for whichever name is asked for.
class UpstreamServer {
 public:
  static constexpr uint16_t kPort = 8000;

  UpstreamServer();

  const std::string& ca_pem() const { return authority_->ca_pem(); }
  ServerConnection Accept(bool tls);
  bool HasWaitingConnection() const;

 private:
  UniqueFd listener_;
  std::unique_ptr<CertificateAuthority> authority_;
  HandshakeState handshake_;
};

}  // namespace sandy::gateway::loopback

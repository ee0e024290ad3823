#pragma once

#include <functional>
#include <memory>
#include <string>

#include <boost/asio/ip/tcp.hpp>

#include "gateway/http/http_parser.h"
#include "gateway/limits.h"
#include "gateway/net/async.h"
#include "gateway/net/tls.h"

namespace sandy::gateway {

using Tcp = asio::ip::tcp;

// A connected socket, optionally with TLS, on which every wait has a deadline. A missed deadline
// returns DEADLINE_EXCEEDED and closes the connection. One read and one write may run at a time.
class Stream {
 public:
  explicit Stream(Tcp::socket socket);
  ~Stream();

  Task<absl::Status> Connect(Tcp::endpoint address);
  // Waits for the peer's first byte, which stays unread, and says whether it begins a handshake.
  Task<absl::StatusOr<bool>> StartsWithTls();
  // As the server or as the client, whichever `session` was made for.
  Task<absl::Status> Handshake(Owned<SSL> session);

  // The TLS session, for resumption on another connection. Null if it is not resumable, or if it
  // was itself resumed, so that one certificate check is not relied on for ever.
  Owned<SSL_SESSION> Resumption();

  Task<absl::Status> ReadHead(HttpParser& parser, Clock::duration timeout);
  // Replaces `piece` with the next part of the body, which is empty only if the parser is done.
  Task<absl::Status> ReadBody(HttpParser& parser, std::string& piece,
                              Clock::duration timeout = kStallTimeout);
  // Replaces `piece` with whatever comes next. OUT_OF_RANGE at the orderly end of the input.
  Task<absl::Status> ReadSome(std::string& piece, Clock::duration timeout);
  Task<absl::Status> Write(absl::string_view data);
  // Tells the peer of a connection without TLS that no more will come. Reading goes on.
  void FinishWriting();

  // Discards input for a while. Closing with input unread would reset the connection, and the peer
  // could lose the answer that it has been sent.
  Task<void> Linger();

  bool HasBufferedInput() const { return !input_.empty(); }

  // Whether the connection is open and the peer has sent nothing that is still unread.
  bool IsQuiet();

  // Calls `gone` if the peer closes while nothing reads, until StopWatching. Writing may go on.
  void WatchForClose(std::function<void()> gone);
  void StopWatching();

  // Fails the operation in progress and all later ones.
  void Close();

 private:
  struct Layers;
  struct Watch;

  // Appends to `input_`. OUT_OF_RANGE at the orderly end of the input.
  Task<absl::Status> Fill(Clock::time_point deadline);

  std::unique_ptr<Layers> layers_;
  std::string input_;
  std::shared_ptr<Watch> watch_;
};

}  // namespace sandy::gateway

#pragma once

#include <atomic>
#include <memory>
#include <string>

#include <absl/time/time.h>
#include <openssl/types.h>

#include "lib/base/status.h"

namespace sandy::http {

using TlsContext = std::shared_ptr<SSL_CTX>;

// Both files are PEM. `certificate` holds the whole chain.
absl::StatusOr<TlsContext> LoadTls(const std::string& certificate, const std::string& key);

// A connection's bytes, in the clear or under TLS. Every wait has a deadline.
class Stream {
 public:
  // `socket` is non-blocking, and must outlive this. `tls` may be null.
  static absl::StatusOr<Stream> Open(int socket, const TlsContext& tls);

  // Has `flag` set for as long as a write waits for the client to read.
  void ReportStallsIn(std::atomic<bool>& flag) { is_stalled_ = &flag; }

  // Adds at least one byte to `buffer`. ABORTED at the end of the stream.
  absl::Status ReadMore(std::string& buffer, absl::Time deadline);
  absl::Status Write(absl::string_view bytes, absl::Time deadline);

  // Closing a socket with unread input resets it, which can destroy a response before the client
  // has read it. So this stops writing, and discards input for a short while.
  void Finish();

 private:
  using Bio = std::unique_ptr<BIO, void (*)(BIO*)>;

  Stream(int socket, Bio bio) : socket_(socket), bio_(std::move(bio)) {}
  absl::Status WaitToRetry(absl::Time deadline);

  int socket_;
  Bio bio_;
  std::atomic<bool>* is_stalled_ = nullptr;
};

}  // namespace sandy::http

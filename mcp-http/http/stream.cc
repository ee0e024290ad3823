#include "mcp-http/http/stream.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>

#include <openssl/err.h>
#include <openssl/ssl.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::http {
namespace {

constexpr absl::Duration kDiscardTime = absl::Seconds(2);
using ReadBuffer = std::array<char, 16 * kKiB>;

}  // namespace

absl::StatusOr<TlsContext> LoadTls(const std::string& certificate, const std::string& key) {
  TlsContext tls(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  if (!tls || SSL_CTX_set_min_proto_version(tls.get(), TLS1_2_VERSION) != 1) {
    return absl::InternalError("OpenSSL did not start");
  }
  SSL_CTX_set_options(tls.get(), SSL_OP_NO_RENEGOTIATION);
  // Otherwise an encrypted key would make OpenSSL wait for a pass phrase on the terminal.
  SSL_CTX_set_default_passwd_cb(tls.get(), [](char*, int, int, void*) { return 0; });
  if (SSL_CTX_use_certificate_chain_file(tls.get(), certificate.c_str()) != 1) {
    return absl::InvalidArgumentError("cannot read a PEM certificate from " + Quote(certificate));
  }
  if (SSL_CTX_use_PrivateKey_file(tls.get(), key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(tls.get()) != 1) {
    return absl::InvalidArgumentError(
        "cannot read the certificate's own key, in PEM and with no "
        "pass phrase, from " +
        Quote(key));
  }
  return tls;
}

absl::StatusOr<Stream> Stream::Open(int socket, const TlsContext& tls) {
  Bio plain(BIO_new_socket(socket, BIO_NOCLOSE), BIO_free_all);
  Bio secure(tls ? BIO_new_ssl(tls.get(), /*client=*/0) : nullptr, BIO_free_all);
  if (!plain || (tls && !secure)) return absl::InternalError("out of memory");
  if (!tls) return Stream(socket, std::move(plain));
  BIO_push(secure.get(), plain.release());
  return Stream(socket, std::move(secure));
}

absl::Status Stream::ReadMore(std::string& buffer, absl::Time deadline) {
  ReadBuffer piece;
  size_t count = 0;
  if (absl::Now() > deadline) return absl::DeadlineExceededError("the client is too slow");
  ERR_clear_error();  // OpenSSL would take an earlier failure of this thread's for this call's.
  while (BIO_read_ex(bio_.get(), piece.data(), piece.size(), &count) != 1) {
    RETURN_IF_ERROR(WaitToRetry(deadline));
  }
  buffer.append(piece.data(), count);
  return absl::OkStatus();
}

absl::Status Stream::Write(absl::string_view bytes, absl::Time deadline) {
  ERR_clear_error();
  while (!bytes.empty()) {
    size_t count = 0;
    if (BIO_write_ex(bio_.get(), bytes.data(), bytes.size(), &count) != 1) {
      RETURN_IF_ERROR(WaitToRetry(deadline));
    }
    bytes.remove_prefix(count);
  }
  return absl::OkStatus();
}

void Stream::Finish() {
  BIO_ssl_shutdown(bio_.get());
  shutdown(socket_, SHUT_WR);
  const absl::Time deadline = After(kDiscardTime);
  ReadBuffer piece;
  while (absl::Now() < deadline && WaitFor(socket_, POLLIN, deadline).ok() &&
         read(socket_, piece.data(), piece.size()) > 0) {
  }
}

absl::Status Stream::WaitToRetry(absl::Time deadline) {
  ERR_clear_error();
  if (!BIO_should_retry(bio_.get())) return absl::AbortedError("the connection has closed");
  if (!BIO_should_write(bio_.get())) return WaitFor(socket_, POLLIN, deadline);
  if (is_stalled_ != nullptr) *is_stalled_ = true;
  absl::Status waited = WaitFor(socket_, POLLOUT, deadline);
  if (is_stalled_ != nullptr) *is_stalled_ = false;
  return waited;
}

}  // namespace sandy::http

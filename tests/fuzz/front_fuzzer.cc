// All that sandy-mcp-http reads from a caller who has not signed in, and the headers and body of
// one who has.
#include <sys/socket.h>

#include <csignal>

#include <absl/strings/match.h>

#include "lib/base/file.h"
#include "mcp-http/auth/claims.h"
#include "mcp-http/http/exchange.h"
#include "mcp-http/mcp/headers.h"
#include "mcp-http/mcp/session_id.h"
#include "tests/fuzz/fuzzer.h"

namespace sandy::front {
namespace {

constexpr size_t kMaxBody = 2000;

// The curve's generator, and an arbitrary modulus. No seed has a signature under either.
const KeySet& Keys() {
  static const KeySet keys = KeySet::Parse(R"({"keys":[{"kty":"EC","crv":"P-256",
      "x":"axfR8uEsQkf4vOblY6RA8ncDfYEt6zOg9KE5RdiYwpY",
      "y":"T-NC4v4af5uO5-tKfA-eFivOM1drMV7Oy7ZAaDe_UfU"},
      {"kty":"RSA","e":"AQAB","n":")" + std::string(344, 'x') +
                                           R"("}]})")
                                 .value();
  return keys;
}

void CheckClaims(const mcp::Json& claims) {
  v1::FrontSettings settings;
  settings.set_issuer("i");
  settings.set_groups_claim("groups");
  settings.set_name_claim("email");
  const absl::Time now = absl::FromUnixSeconds(1000);
  const absl::StatusOr<v1::RemoteUser> user =
      UserOf({mcp::Json::object(), claims}, settings, "a", now);
  if (!user.ok()) return;
  Require(claims["iss"] == "i" && claims["exp"] > 1000 && claims["sub"] == user->subject(),
          "an accepted token is the issuer's, and current");
}

void Inspect(http::Exchange& exchange) {
  const http::Request& request = exchange.request();
  Require(!Keys().Verify(request.Header("authorization")).ok(), "no token verifies by chance");
  ReadSessionId({}, request.Header("mcp-session-id"));
  Accepts(request, "application/json");
  const std::optional<std::string> body = exchange.ReadBody(kMaxBody);
  if (!body) return;
  Require(body->size() <= kMaxBody, "a body is within the limit");
  const mcp::Json message = mcp::ParseStrictly(*body).value_or(nullptr);
  if (IsStatelessMessage(request, message)) CheckMirroredHeaders(request, message).IgnoreError();
  CheckClaims(message);
  KeySet::Parse(*body).IgnoreError();  // This comes from the provider.
  exchange.Send({200, {{"Echo", *body}}});
}

void Fuzz(absl::string_view bytes) {
  std::signal(SIGPIPE, SIG_IGN);
  const FdPair ends = MakeSocketPair().value();
  Require(WriteAll(ends.first.get(), bytes).ok(), "the input fits in the socket");
  shutdown(ends.first.get(), SHUT_WR);
  http::Stream stream = http::Stream::Open(ends.second.get(), nullptr).value();
  std::string unread;
  http::Exchange exchange(stream, unread, "peer", {});
  if (exchange.ReadHead(absl::Seconds(1))) Inspect(exchange);
  shutdown(ends.second.get(), SHUT_WR);
  const std::string response = ReadAll(ends.first.get(), 100'000).value();
  if (!absl::StartsWith(response, "HTTP/1.1 200")) return;
  Require(response.find("\r\n", response.find("Echo: ")) == response.size() - 4,
          "a header's value stays on its line");
}

}  // namespace
}  // namespace sandy::front

SANDY_FUZZ(sandy::front::Fuzz)

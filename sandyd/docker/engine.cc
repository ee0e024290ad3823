#include "sandyd/docker/engine.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/chunk_encode.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandyd/docker/engine_socket.h"

namespace sandy::docker {
namespace {

namespace http = boost::beast::http;
using Request = http::request<http::string_body>;
using Response = http::response<http::string_body>;

// Versions of the API, without their "1.": those of Docker 20.10 and of Docker 29.0.
constexpr int kOldestApi = 41;
constexpr int kNewestApi = 52;

constexpr size_t kMaxReplyBytes = 16 * kMiB;
// The size of an upload's chunks, and the limit for a reply's head and for its chunks' headers.
constexpr size_t kBufferBytes = 64 * kKiB;

// An import reports its failure in the last line of a reply whose status is 200.
absl::StatusOr<Json> Interpret(unsigned code, const std::string& reply) {
  Json last;
  for (const absl::string_view line : absl::StrSplit(reply, '\n', absl::SkipWhitespace())) {
    last = Json::parse(line.begin(), line.end(), nullptr, /*allow_exceptions=*/false);
  }
  const bool is_success = code / 100 == 2;
  const std::string error = Text(last, is_success ? "/error" : "/message");
  if (is_success && error.empty() && !last.is_discarded()) return last;
  return absl::Status(code == 404 ? absl::StatusCode::kNotFound : absl::StatusCode::kUnavailable,
                      absl::StrCat("Docker answered ", code, ": ",
                                   Printable(Utf8Prefix(error.empty() ? reply : error, 1 * kKiB))));
}

absl::StatusOr<Request> MakeRequest(const char* method, const std::string& path,
                                    const char* content_type) {
  // Beast writes the path as it is, so a space or a line break would change the request.
  if (!std::ranges::all_of(path, absl::ascii_isgraph)) {
    return absl::UnavailableError("cannot ask Docker for " + Quote(path));
  }
  Request request(http::string_to_verb(method), path, /*version=*/11);
  request.set(http::field::host, "docker");
  request.set(http::field::content_type, content_type);
  return request;
}

absl::Status NoAnswer(const EngineSocket::Error& error) {
  return absl::UnavailableError("Docker did not answer: " + error.message());
}

// `sent` is how writing the request ended. An engine may refuse a request and hang up before it has
// read all of it, and then its reply says more than the failed write does.
absl::StatusOr<Response> ReadResponse(EngineSocket& socket, const EngineSocket::Error& sent) {
  boost::beast::flat_buffer buffer(kBufferBytes);
  http::response_parser<http::string_body> parser;
  parser.header_limit(kBufferBytes);
  parser.body_limit(kMaxReplyBytes);
  EngineSocket::Error error;
  http::read(socket, buffer, parser, error);
  if (error) return NoAnswer(sent ? sent : error);
  return parser.release();
}

absl::StatusOr<Json> ReadReply(EngineSocket& socket, const EngineSocket::Error& sent) {
  ASSIGN_OR_RETURN(const Response response, ReadResponse(socket, sent));
  absl::StatusOr<Json> reply = Interpret(response.result_int(), response.body());
  if (reply.ok() && sent) return NoAnswer(sent);
  return reply;
}

absl::StatusOr<int> ChooseApi(const Response& ping) {
  // Sandy checks a container's limits and identity, but relies on the engine to add nothing to it.
  if (ping.count("Libpod-Api-Version") > 0) {
    return absl::UnavailableError(
        "the engine is Podman, which takes no seccomp profile through its API, and adds mounts of "
        "its own. Grant `backends: NATIVE`, which isolates as well, or set the policy's "
        "docker.host to a Docker engine");
  }
  const std::string version(ping["Api-Version"]);
  absl::string_view digits = version;
  int minor = 0;
  if (!absl::ConsumePrefix(&digits, "1.") || !absl::SimpleAtoi(digits, &minor) ||
      minor < kOldestApi) {
    return absl::UnavailableError(absl::StrCat("the engine's API version is ", Quote(version),
                                               ", and Sandy needs that of Docker 20.10 or later"));
  }
  return std::min(minor, kNewestApi);
}

}  // namespace

absl::StatusOr<Engine> Engine::Negotiate(const std::string& socket_path) {
  ASSIGN_OR_RETURN(const Request request, MakeRequest("GET", "/_ping", "application/json"));
  ASSIGN_OR_RETURN(EngineSocket socket, EngineSocket::Connect(socket_path, After(Timeouts().call)));
  EngineSocket::Error sent;
  http::write(socket, request, sent);
  ASSIGN_OR_RETURN(const Response ping, ReadResponse(socket, sent));
  ASSIGN_OR_RETURN(const int minor_version, ChooseApi(ping));
  return Engine(socket_path, minor_version);
}

absl::StatusOr<Json> Engine::Send(const char* method, const std::string& path,
                                  const Json& body) const {
  ASSIGN_OR_RETURN(Request request, MakeRequest(method, prefix_ + path, "application/json"));
  if (!body.is_null()) request.body() = body.dump();
  request.prepare_payload();
  ASSIGN_OR_RETURN(EngineSocket socket, EngineSocket::Connect(socket_path_, After(timeouts_.call)));
  EngineSocket::Error sent;
  http::write(socket, request, sent);
  return ReadReply(socket, sent);
}

absl::Status Engine::Delete(const std::string& path) const {
  const absl::Status deleted = Send("DELETE", path, nullptr).status();
  return absl::IsNotFound(deleted) ? absl::OkStatus() : deleted;
}

absl::StatusOr<Json> Engine::Upload(const std::string& path, const Source& source) const {
  ASSIGN_OR_RETURN(Request request, MakeRequest("POST", prefix_ + path, "application/x-tar"));
  request.chunked(true);
  ASSIGN_OR_RETURN(EngineSocket socket,
                   EngineSocket::Connect(socket_path_, After(timeouts_.upload)));
  EngineSocket::Error sent;
  http::request_serializer<http::string_body> serializer(request);
  http::write_header(socket, serializer, sent);
  std::string part(kBufferBytes, '\0');
  while (!sent) {
    // If the source fails, the last chunk is never sent, so the engine discards the upload.
    ASSIGN_OR_RETURN(const size_t count, source(part.data(), part.size()));
    if (count == 0) break;
    boost::asio::write(socket, http::make_chunk(boost::asio::buffer(part.data(), count)), sent);
  }
  if (!sent) boost::asio::write(socket, http::make_chunk_last(), sent);
  return ReadReply(socket, sent);
}

std::string Escape(const std::string& text) {
  std::string escaped;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || absl::StrContains("-._~", c)) {
      escaped += c;
    } else {
      absl::StrAppendFormat(&escaped, "%%%02X", static_cast<unsigned char>(c));
    }
  }
  return escaped;
}

}  // namespace sandy::docker

#pragma once

#include <functional>
#include <string>

#include <absl/time/time.h>
#include <nlohmann/json.hpp>

#include "lib/base/status.h"

namespace sandy::docker {

using Json = nlohmann::json;

// Each covers a whole exchange, from the request's first byte to the reply's last.
struct Timeouts {
  absl::Duration call = absl::Seconds(25);
  absl::Duration upload = absl::Minutes(15);
};

// A client of the Docker Engine API, on a Unix socket that root listens on. A 404 is NOT_FOUND, and
// any other failure is UNAVAILABLE. An empty reply is returned as null. If the reply is a stream of
// JSON documents, the last one is returned.
class Engine {
 public:
  // Asks the engine for its API version, and picks the newest that both sides know. No one version
  // would do: Docker 20.10 stops at 1.41, and Docker 29.0 starts at 1.44. Refuses Podman.
  static absl::StatusOr<Engine> Negotiate(const std::string& socket_path);

  // Every call carries the API version 1.`minor_version`.
  Engine(std::string socket_path, int minor_version, Timeouts timeouts = {})
      : socket_path_(std::move(socket_path)),
        prefix_("/v1." + std::to_string(minor_version)),
        timeouts_(timeouts) {}

  absl::StatusOr<Json> Get(const std::string& path) const { return Send("GET", path, nullptr); }
  absl::StatusOr<Json> Post(const std::string& path, const Json& body = nullptr) const {
    return Send("POST", path, body);
  }
  // Succeeds if the object is already gone.
  absl::Status Delete(const std::string& path) const;

  // Fills `buffer` with the next part of a tar archive. Returning zero ends the upload, and an
  // error aborts it.
  using Source = std::function<absl::StatusOr<size_t>(char* buffer, size_t size)>;
  absl::StatusOr<Json> Upload(const std::string& path, const Source& source) const;

 private:
  absl::StatusOr<Json> Send(const char* method, const std::string& path, const Json& body) const;

  const std::string socket_path_;
  const std::string prefix_;
  const Timeouts timeouts_;
};

// Percent-encodes a value for a query string.
std::string Escape(const std::string& text);

// The member at a JSON pointer, or `otherwise` if there is none of that type.
template <typename Value>
Value Member(const Json& document, const char* pointer, Value otherwise) {
  try {
    return document.at(Json::json_pointer(pointer)).get<Value>();
  } catch (const Json::exception&) {
    return otherwise;
  }
}

inline std::string Text(const Json& document, const char* pointer) {
  return Member<std::string>(document, pointer, "");
}

}  // namespace sandy::docker

// Requests and responses as plain values, free of any HTTP version's framing.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "gateway/http/uri.h"

namespace sandy::gateway {

struct Header {
  std::string name;  // In lower case.
  std::string value;
};

class Headers {
 public:
  Headers() = default;
  Headers(std::initializer_list<Header> fields) : fields_(fields) {}

  bool Has(absl::string_view name) const;
  // The first value under `name`, or an empty one.
  absl::string_view Get(absl::string_view name) const;

  void Add(absl::string_view name, absl::string_view value);
  void Set(absl::string_view name, absl::string_view value);
  void Remove(absl::string_view name);

  size_t size() const { return fields_.size(); }
  auto begin() const { return fields_.begin(); }
  auto end() const { return fields_.end(); }

 private:
  std::vector<Header> fields_;
};

// Where a request is addressed.
struct ServerAddress {
  std::string host;  // A name in lower case, or an address.
  uint32_t port = 443;
  bool tls = true;

  std::string HostAndPort() const;
  // Without the port if that is the scheme's own.
  std::string HostHeader() const;
};

struct Request {
  std::string method;
  std::string path;  // Still percent-encoded, as signatures cover that form.
  Query query;
  Headers headers;   // No name appears twice.
  std::string body;  // Empty if the body streams.
  // If not empty, this is sent instead of `query`. It is for servers that might parse a re-encoded
  // query differently.
  std::string verbatim_query;
};

struct Response {
  int status = 0;
  Headers headers;
  std::string body;
};

// The content type in lower case, without parameters.
std::string MediaType(const Headers& headers);

// `text`, made printable, as a JSON string.
std::string JsonString(absl::string_view text);

// The status for an approved request whose reply was lost. No client retries it.
inline constexpr int kReplyLost = 424;

// "Forbidden", "BadGateway" and so on, for the statuses of the gateway's own errors.
absl::string_view StatusName(int status);

}  // namespace sandy::gateway

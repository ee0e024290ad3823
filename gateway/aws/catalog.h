// The AWS endpoints and operations that the image's SDK and botocore know.
// guest/builder/catalog.ts writes the file and describes its format.
#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lib/base/status.h"

namespace sandy::gateway {

enum class Protocol { kQuery, kEc2, kJson, kCbor, kRestJson, kRestXml, kS3 };

// How a REST operation appears on the wire.
struct Route {
  struct RequiredKey {
    std::string key;
    std::optional<std::string> value;
  };

  std::string operation;
  std::string method;
  std::vector<std::string> segments;  // Literals, "*" for any one, and "**" for one or more.
  std::vector<RequiredKey> required_keys;
  std::vector<std::string> optional_keys;  // "*" stands for any.
  std::vector<std::string> required_headers;
};

struct Operations {
  std::set<std::string> names;  // Of an RPC protocol.
  std::vector<Route> routes;    // Of a REST protocol.
};

// One AWS API, in one protocol and under one signing name.
class Api {
 public:
  // False if `line` is not a well-formed line of operations or a route. It must outlive this.
  bool AddOperations(absl::string_view line);
  // Parsed at first use: a gateway needs only a few of the hundreds of APIs.
  const Operations& operations() const;

  std::string service;  // The IAM prefix.
  std::string signing_name;
  Protocol protocol = Protocol::kJson;
  std::string target;  // The service's name in X-Amz-Target and in CBOR paths.
  bool signs_raw_path = false;

 private:
  std::vector<absl::string_view> lines_;
  mutable std::once_flag parsed_;
  mutable Operations operations_;
};

// The APIs, region and bucket that an AWS host name refers to.
struct Endpoint {
  // Never empty. Those with one signing name have the same service and way of signing paths.
  std::vector<const Api*> apis;
  std::string region;  // The one to sign for, or empty if the host takes any.
  std::string bucket;  // If the host names an S3 bucket or access point.

  const Api& api() const { return *apis.front(); }
  // Keeps the APIs that a request signed for `signing_name` can reach, or if there are none, those
  // with the first one's name. Do this before naming a request, since services can share a host.
  Endpoint SignedAs(absl::string_view signing_name) const;
};

class Catalog {
 public:
  static absl::StatusOr<Catalog> Parse(std::string contents);

  // Move-only: endpoints hold pointers into the catalogue, so those of a copy would dangle.
  Catalog(Catalog&&) noexcept = default;

  // `host` is in lower case. Nothing unless it is an AWS API endpoint.
  std::optional<Endpoint> Find(absl::string_view host) const;

 private:
  Catalog() = default;
  bool AddLine(absl::string_view line);
  bool AddApi(const std::vector<absl::string_view>& words);
  bool AddHost(absl::string_view pattern, absl::string_view region);

  std::unique_ptr<const std::string> text_;  // The other two point into it.
  std::deque<Api> apis_;
  std::unordered_map<std::string_view, Endpoint> patterns_;
};

}  // namespace sandy::gateway

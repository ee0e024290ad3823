// What the names and addresses inside one sandbox stand for.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gateway/aws/catalog.h"
#include "gateway/http/message.h"
#include "lib/base/reserved.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// A server that a connection was admitted for. Each request to it still needs a verdict.
struct AdmittedServer {
  enum class Kind { kAws, kKubernetes, kEgress };

  Kind kind = Kind::kEgress;
  ServerAddress server;
  Endpoint endpoint;  // Only for kAws.

  // Only for kEgress: whether the gateway may be told to sign its requests. If so, this has the id
  // of each profile's placeholder, by which the run's Identities find its keys.
  bool is_signed = false;
  std::map<std::string, std::string> placeholder_ids;
};

// The IPv4 address and the port to which a script connected.
struct DialledAddress {
  uint32_t address = 0;
  uint32_t port = 0;
};

// A connection to a granted host, on a port that is not granted.
struct WrongPort {
  std::string host;  // Empty for AWS and Kubernetes, whose address does not tell the name.
  std::string reason;
  // The host takes HTTP on some port, so the client probably speaks first.
  bool takes_http = false;
};

// AWS endpoints and the Kubernetes name share one address, and are told apart by their TLS server
// names. No egress rule applies to them. Each other name gets an address of its own.
class ServerDirectory {
 public:
  ServerDirectory(const Catalog& catalog, const OpenRun& open);

  // The address for `name`, or why this run may not reach it.
  absl::StatusOr<uint32_t> Resolve(const std::string& name);

  // The host that `dialled` stands for under the egress rules, or an empty one.
  std::string HostAt(DialledAddress dialled) const;
  // Whether a connection to that host is relayed unread.
  bool IsOpaque(DialledAddress dialled) const;
  // Detects a wrong port at once. Admit refuses it too, but only after the client has sent data.
  std::optional<WrongPort> FindWrongPort(DialledAddress dialled) const;

  // `name` is the TLS server name, or else the host in the Host header. It may be empty.
  absl::StatusOr<AdmittedServer> Admit(DialledAddress dialled, std::string name, bool tls) const;

 private:
  // Nothing for a name that is left to the egress rules.
  std::optional<absl::StatusOr<AdmittedServer>> FindBuiltIn(const std::string& name) const;
  const Host* FindRule(absl::string_view host, uint32_t port) const;
  WrongPort DescribeWrongPort(const std::string& host, uint32_t port) const;
  bool IsListed(absl::string_view host) const;
  std::optional<uint32_t> AddressOf(const std::string& host) const;

  const Catalog& catalog_;
  bool aws_granted_;
  std::vector<Host> rules_;
  std::map<std::string, std::string> placeholder_ids_;
  std::map<std::string, uint32_t> addresses_;
  std::map<uint32_t, std::string> names_;
  uint32_t last_address_;
};

}  // namespace sandy::gateway

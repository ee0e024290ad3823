// All that is particular to one kind of server in the handling of one request.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "gateway/filters/secret_scanner.h"
#include "gateway/http/http_parser.h"
#include "gateway/limits.h"
#include "gateway/net/async.h"
#include "gateway/net/site.h"
#include "gateway/net/tls.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

class Run;

// How to reach an upstream.
struct UpstreamRoute {
  Upstream upstream;
  std::string certified_name;                          // Whom its certificate must be for.
  std::shared_ptr<Trust> trust;                        // Null for the gateway's own.
  std::chrono::seconds stall_timeout = kStallTimeout;  // How long its reply may be silent.
  // Whether another run may take the connection over. Only for servers that are known to judge
  // each request by itself: others can tie a login to the connection.
  bool shareable = false;
};

enum class ReplyHandling {
  kStream,
  kScannedStream,  // Cut off before any secret.
  kHold,           // Read whole, for Review.
};

// Exchange calls these in the order given. After a failure it calls only Describe and Error.
class Destination {
 public:
  virtual ~Destination() = default;

  // Whether Inspect needs the body. Any other goes upstream as it arrives.
  virtual bool NeedsBody(const Request& /*request*/) { return false; }
  // Whose credentials the request needs, as lib/base/credential_sources.h names them, or empty.
  virtual std::string CredentialSource() const = 0;
  // Why the request may not leave whatever the policy says, if so.
  virtual absl::Status Inspect(const Request& request) = 0;
  // Finds out what else sandyd needs in order to decide on a request that has passed Inspect.
  virtual Task<void> Investigate() { co_return; }
  // Adds the target, as far as it is known, and any better form of the path.
  virtual void Describe(Intent& intent) const = 0;

  // Turns an allowed request, whose framing is settled, into the one to send.
  virtual absl::StatusOr<UpstreamRoute> Prepare(const Verdict& verdict, Request& request) = 0;

  // Whether the first reply refuses what Prepare would now do differently. The request, whose body
  // must be held, is then prepared and sent once more.
  virtual bool NeedsResending(const Head& /*reply*/) { return false; }

  // For the secrets that Prepare added. The headers of every reply pass through it.
  virtual const SecretScanner& scanner() const = 0;
  virtual bool AddedCredential() const { return true; }
  virtual absl::StatusOr<ReplyHandling> ChooseReplyHandling(const Head& reply,
                                                            bool has_body) const = 0;
  // What the script gets in place of a held reply.
  virtual absl::StatusOr<Response> Review(Response reply) = 0;

  // Adds what sandyd must remember of the reply.
  virtual void Conclude(Completion& /*completion*/) const {}

  // An error of the gateway's own, in the shape that this server's clients parse.
  virtual Response Error(int status, absl::string_view message) const = 0;
};

// The arguments must outlive the result.
std::unique_ptr<Destination> NewAwsDestination(Run& run, const Site& site);
std::unique_ptr<Destination> NewKubernetesDestination(Run& run, const Head& head);
std::unique_ptr<Destination> NewEgressDestination(Run& run, const Site& site, const Head& head);

}  // namespace sandy::gateway

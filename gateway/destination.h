// The steps of handling a request that differ between AWS, Kubernetes and egress servers.
#pragma once

#include <chrono>
#include <memory>
#include <string>

#include "gateway/filters/secret_scanner.h"
#include "gateway/http/http_parser.h"
#include "gateway/limits.h"
#include "gateway/net/async.h"
#include "gateway/net/server_directory.h"
#include "gateway/net/tls.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

class Run;

// How to reach an upstream.
struct UpstreamRoute {
  Upstream upstream;
  std::string certified_name;                          // The name its certificate must match.
  std::shared_ptr<TlsClientConfig> trust;              // Null for the gateway's own.
  std::chrono::seconds stall_timeout = kStallTimeout;  // How long its reply may be silent.
  // Whether another run may reuse the connection. Set this only for servers known to authenticate
  // each request separately, because others can tie a login to the connection.
  bool shareable = false;
};

enum class ReplyHandling {
  kStream,
  kScannedStream,  // Streamed, but cut off before any secret.
  kHold,           // Read whole, for Review.
};

// Exchange calls these in the order given. After a failure it calls only Describe and Error.
class Destination {
 public:
  virtual ~Destination() = default;

  // Whether Inspect needs the whole body. If not, the body is streamed upstream.
  virtual bool NeedsBody(const Request& /*request*/) { return false; }
  // Whose credentials the request needs, as lib/base/credential_sources.h names them, or empty.
  virtual std::string CredentialSource(const Request& request) const = 0;
  // Fails if the request must be refused regardless of the policy.
  virtual absl::Status Inspect(const Request& request) = 0;
  // Finds out what else sandyd needs in order to decide on a request that has passed Inspect.
  virtual Task<void> GatherFacts() { co_return; }
  // Adds the target to `intent`, as far as it is known, and the canonical path if there is one.
  virtual void Describe(Intent& intent) const = 0;

  // For a request that needs approval, with all its body: rewrites it to what may be sent, and
  // gives its form. See gateway/approvals/form.h. Describe follows again.
  virtual Task<absl::StatusOr<std::string>> MakeForm(Request& request) = 0;
  // For Verdict.wants_preview.
  virtual Task<void> SendPreview(std::string /*approval*/) { co_return; }

  // Rewrites an allowed request for the upstream. Its framing headers are already set.
  virtual absl::StatusOr<UpstreamRoute> Prepare(const Verdict& verdict, Request& request) = 0;

  // Whether the first reply is a rejection that preparing the request again would fix, such as one
  // for clock skew. If so, the request is prepared and sent once more, so its body must be
  // buffered.
  virtual bool NeedsResending(const Head& /*reply*/) { return false; }

  // Detects the secrets that Prepare added. The headers of every reply are checked with it.
  virtual const SecretScanner& scanner() const = 0;
  virtual bool AddedCredential() const { return true; }
  virtual absl::StatusOr<ReplyHandling> ChooseReplyHandling(const Head& reply,
                                                            bool has_body) const = 0;
  // What the script gets in place of a held reply.
  virtual absl::StatusOr<Response> Review(Response reply) = 0;

  // Adds what sandyd must remember of the reply.
  virtual void AddToCompletion(Completion& /*completion*/) const {}

  // An error of the gateway's own, in the shape that this server's clients parse.
  virtual Response Error(int status, absl::string_view message) const = 0;
};

// The arguments must outlive the result.
std::unique_ptr<Destination> NewAwsDestination(Run& run, const AdmittedServer& site);
std::unique_ptr<Destination> NewKubernetesDestination(Run& run, const Head& head);
std::unique_ptr<Destination> NewEgressDestination(Run& run, const AdmittedServer& site,
                                                  const Head& head);

}  // namespace sandy::gateway

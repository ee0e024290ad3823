// Handles requests to a run's cluster, replacing the placeholder token with the user's credentials.

#include "gateway/destination.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "gateway/kubernetes/naming.h"
#include "gateway/run.h"
#include "lib/base/credential_sources.h"

namespace sandy::gateway {
namespace {

absl::StatusOr<std::shared_ptr<const Cluster>> FindCluster(const Run& run, const Head& head) {
  return run.clusters().Find(head.headers.Get("authorization"));
}

class KubernetesDestination final : public Destination {
 public:
  // Parses the call here, so that the audit log describes even a request refused before Inspect.
  KubernetesDestination(Run& run, const Head& head)
      : run_(run),
        cluster_(FindCluster(run, head).value_or(nullptr)),
        head_(head),
        name_(NameKubernetesCall(head)) {}

  // An object that is written back may hold a mask in a packed value, which must be read whole.
  bool NeedsBody(const Request& request) override {
    return name_.ok() && name_->call.subresource() != "proxy" &&
           (request.method == "POST" || request.method == "PUT" || request.method == "PATCH");
  }

  std::string CredentialSource(const Request&) const override {
    return cluster_ ? KubernetesSource(cluster_->settings.context()) : "";
  }

  absl::Status Inspect(const Request&) override {
    ASSIGN_OR_RETURN(cluster_, FindCluster(run_, head_));  // Its credentials may have just come.
    RETURN_IF_ERROR(cluster_->CheckUsable(absl::Now()));
    RETURN_IF_ERROR(name_.status());
    return CheckKubernetesCall(name_->call, head_);
  }

  void Describe(Intent& intent) const override {
    KubernetesCall& call = *intent.mutable_kubernetes();
    if (name_.ok()) {
      call = name_->call;
      intent.set_path(name_->path);
    }
    if (cluster_) call.set_context(cluster_->settings.context());
  }

  absl::StatusOr<UpstreamRoute> Prepare(const Verdict&, Request& request) override {
    const Kubernetes& settings = cluster_->settings;
    const Upstream& upstream = settings.server();
    const ServerAddress server = {
        .host = upstream.host(), .port = upstream.port(), .tls = upstream.tls()};
    request.path = settings.path_prefix() + name_->sent_path;
    request.query = name_->sent_query;
    request.headers.Set("host", server.HostHeader());
    request.headers.Set("accept-encoding", "identity");  // Compressed errors cannot be scanned.
    request.headers.Remove("authorization");
    const std::string& token = settings.credentials().token();
    if (!token.empty()) request.headers.Add("authorization", "Bearer " + token);

    UpstreamRoute route = {
        .upstream = upstream, .certified_name = server.host, .trust = cluster_->trust};
    route.shareable = true;
    if (!settings.tls_server_name().empty()) route.certified_name = settings.tls_server_name();
    if (name_->call.verb() == "watch" || name_->call.subresource() == "log")
      route.stall_timeout = kNoTimeout;
    return route;
  }

  const SecretScanner& scanner() const override { return cluster_->scanner; }

  absl::StatusOr<ReplyHandling> ChooseReplyHandling(const Head& reply,
                                                    bool has_body) const override {
    // As in client-go, this request fails, and the next one reruns the exec credential plugin.
    if (reply.status == 401 && FindCluster(run_, head_).value_or(nullptr) == cluster_) {
      run_.credential_requests().Rejected(KubernetesSource(cluster_->settings.context()));
    }
    return reply.status >= 300 && has_body ? ReplyHandling::kHold : ReplyHandling::kStream;
  }

  absl::StatusOr<Response> Review(Response reply) override {
    if (!IsEncoded(reply.headers) && !scanner().Reveals(reply.body)) return reply;
    return Error(reply.status,
                 absl::StrCat("the cluster answered ", reply.status,
                              "; Sandy withheld the text because it could show the real token"));
  }

  Response Error(int status, absl::string_view message) const override {
    return KubernetesError(status, message);
  }

 private:
  Run& run_;
  std::shared_ptr<const Cluster> cluster_;  // Null if the request has no token of this run.
  const Head& head_;
  absl::StatusOr<KubernetesName> name_;
};

}  // namespace

std::unique_ptr<Destination> NewKubernetesDestination(Run& run, const Head& head) {
  return std::make_unique<KubernetesDestination>(run, head);
}

}  // namespace sandy::gateway

// Handles requests to a run's cluster, replacing the placeholder token with the user's credentials.

#include "gateway/destination.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include "gateway/approvals/cluster_change.h"
#include "gateway/approvals/form.h"
#include "gateway/kubernetes/naming.h"
#include "gateway/kubernetes/route.h"
#include "gateway/run.h"
#include "lib/base/credential_sources.h"
#include "lib/base/mask_refusal.h"
#include "lib/base/reserved.h"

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

  Task<absl::StatusOr<std::string>> MakeForm(Request& request) override {
    SetTarget(request);
    absl::StatusOr<std::string> form = KubernetesForm({.host = kKubernetesHost}, request);
    CO_RETURN_IF_ERROR(form.status());
    change_ = ClusterChange::For(run_, cluster_, name_->call, request);
    CO_RETURN_IF_ERROR(co_await change_->ResolveMasks());
    co_return form;
  }

  Task<void> SendPreview(std::string approval) override {
    if (change_) co_await change_->SendPreview(std::move(approval));
  }

  absl::StatusOr<UpstreamRoute> Prepare(const Verdict& verdict, Request& request) override {
    if (RestoresMasks()) {
      if (!verdict.is_approved()) return absl::PermissionDeniedError(kHoldsMask);
      request.body = *change_->restored_body();
      request.headers.Set("content-length", absl::StrCat(request.body.size()));
    }
    SetTarget(request);
    UpstreamRoute route = RouteToCluster(*cluster_, request);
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
    if (RestoresMasks()) return ReplyHandling::kHold;
    return reply.status >= 300 && has_body ? ReplyHandling::kHold : ReplyHandling::kStream;
  }

  absl::StatusOr<Response> Review(Response reply) override {
    if (RestoresMasks()) {
      ASSIGN_OR_RETURN(reply, change_->ReviewRestored(reply, masked_));
    }
    if (!IsEncoded(reply.headers) && !scanner().Reveals(reply.body)) return reply;
    return Error(reply.status,
                 absl::StrCat("the cluster answered ", reply.status,
                              "; Sandy withheld the text because it could show the real token"));
  }

  void AddToCompletion(Completion& completion) const override {
    completion.set_masked(completion.masked() + masked_);
  }

  Response Error(int status, absl::string_view message) const override {
    return KubernetesError(status, message);
  }

 private:
  void SetTarget(Request& request) const {
    request.path = name_->sent_path;
    request.query = name_->sent_query;
  }

  bool RestoresMasks() const { return change_ && change_->restored_body(); }

  Run& run_;
  std::shared_ptr<const Cluster> cluster_;  // Null if the request has no token of this run.
  const Head& head_;
  absl::StatusOr<KubernetesName> name_;
  std::unique_ptr<ClusterChange> change_;  // Null unless the request needs approval.
  uint64_t masked_ = 0;                    // By Review, before the filters.
};

}  // namespace

std::unique_ptr<Destination> NewKubernetesDestination(Run& run, const Head& head) {
  return std::make_unique<KubernetesDestination>(run, head);
}

}  // namespace sandy::gateway

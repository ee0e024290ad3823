#include "gateway/approvals/cluster_client.h"

#include <absl/strings/str_cat.h>

#include "gateway/kubernetes/naming.h"
#include "gateway/kubernetes/route.h"
#include "lib/base/reserved.h"

namespace sandy::gateway {
namespace {

constexpr size_t kMaxObjectReplyBytes = 4 * kMiB;

}  // namespace

ClusterClient::ClusterClient(Run& run, std::shared_ptr<const Cluster> cluster)
    : run_(run),
      cluster_(std::move(cluster)),
      connection_(std::make_shared<UpstreamConnection>(run)),
      deadline_(run.shared().executor, kApprovalReadTime) {
  deadline_.async_wait([weak = std::weak_ptr(connection_)](const boost::system::error_code&) {
    if (const auto connection = weak.lock()) connection->Close();
  });
}

Task<absl::StatusOr<Response>> ClusterClient::Read(std::string path, Query query) {
  Request request = {.method = "GET", .path = std::move(path), .query = std::move(query)};
  request.headers.Add("user-agent", "sandy");
  Intent intent;
  intent.set_reads_for_approval(true);
  Task<absl::StatusOr<Response>> sending = Send(std::move(request), std::move(intent));
  co_return co_await std::move(sending);
}

Task<absl::StatusOr<Response>> ClusterClient::DryRun(Request request, std::string approval) {
  // Nothing else that the script wrote goes along, so nothing can make the server overlook dryRun.
  std::erase_if(request.query, [](const Parameter& one) {
    return one.key != "fieldManager" && one.key != "fieldValidation" && one.key != "force";
  });
  request.query.push_back({"dryRun", "All"});
  request.headers.Set("content-length", absl::StrCat(request.body.size()));
  Intent intent;
  intent.set_dry_run_of(std::move(approval));
  Task<absl::StatusOr<Response>> sending = Send(std::move(request), std::move(intent));
  co_return co_await std::move(sending);
}

Task<absl::StatusOr<Response>> ClusterClient::Send(Request request, Intent intent) {
  const Head head = {.method = request.method,
                     .target = absl::StrCat(request.path, "?", FormatQuery(request.query))};
  const absl::StatusOr<KubernetesName> name = NameKubernetesCall(head);
  CO_RETURN_IF_ERROR(name.status());
  intent.set_run_id(run_.id());
  intent.set_kind(Intent::REQUEST);
  intent.set_host(kKubernetesHost);
  intent.set_method(request.method);
  intent.set_path(name->path);
  *intent.mutable_kubernetes() = name->call;
  intent.mutable_kubernetes()->set_context(cluster_->settings.context());
  Task<Verdict> question = run_.shared().daemon.Ask(std::move(intent));
  const Verdict verdict = co_await std::move(question);
  if (!verdict.allowed()) co_return absl::PermissionDeniedError(verdict.reason());

  request.path = name->sent_path;
  request.headers.Set("accept", "application/json");
  const UpstreamRoute route = RouteToCluster(*cluster_, request);
  Response reply;
  absl::Status outcome = co_await connection_->Fetch(route, request, kMaxObjectReplyBytes, reply);
  if (!outcome.ok() && Clock::now() >= deadline_.expiry())
    outcome = absl::DeadlineExceededError("timed out");

  Completion completion;
  completion.set_id(verdict.id());
  completion.set_run_id(run_.id());
  completion.set_status(reply.status);
  completion.set_request_bytes(request.body.size());
  completion.set_response_bytes(reply.body.size());
  completion.set_error(Message(outcome));
  run_.shared().daemon.Complete(std::move(completion));
  CO_RETURN_IF_ERROR(Annotate(outcome, "the cluster gave no usable answer"));
  if (reply.status >= 300 && cluster_->scanner.Reveals(reply.body)) reply.body.clear();
  co_return reply;
}

}  // namespace sandy::gateway

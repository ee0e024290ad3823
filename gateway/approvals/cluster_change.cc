#include "gateway/approvals/cluster_change.h"

#include <algorithm>
#include <set>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include "gateway/approvals/cluster_client.h"
#include "gateway/approvals/object_diff.h"
#include "gateway/approvals/restore.h"
#include "gateway/filters/reply_form.h"
#include "gateway/kubernetes/naming.h"
#include "lib/masking/value_masker.h"
#include "lib/masking/word_set.h"

namespace sandy::gateway {
namespace {

constexpr int kNotFound = 404;

// The API server serves these itself. A name under k8s.io proves nothing: metrics.k8s.io does not.
bool IsBuiltInGroup(const std::string& group) {
  static const masking::WordSet groups(
      "apps autoscaling batch policy admissionregistration.k8s.io apiextensions.k8s.io "
      "apiregistration.k8s.io certificates.k8s.io coordination.k8s.io discovery.k8s.io "
      "events.k8s.io flowcontrol.apiserver.k8s.io networking.k8s.io node.k8s.io "
      "rbac.authorization.k8s.io resource.k8s.io scheduling.k8s.io storage.k8s.io");
  return group.empty() || groups.Has(group);
}

masking::DocumentOptions OptionsForRead(const Run& run, const KubernetesCall& call) {
  Intent intent;
  *intent.mutable_kubernetes() = call;
  return {.fields = FormOfReply(intent).fields, .tag_key = run.shared().network.mask_tag_key()};
}

// The resource that keeps a workload's earlier templates, or an empty one.
std::string HistoryOf(const KubernetesCall& call) {
  if (call.group() != "apps") return "";
  if (call.resource() == "deployments") return "replicasets";
  const bool has_revisions = call.resource() == "statefulsets" || call.resource() == "daemonsets";
  return has_revisions ? "controllerrevisions" : "";
}

Query SelectorOf(const Json& workload) {
  const Json& labels = MemberAt(workload, {"spec", "selector", "matchLabels"});
  std::vector<std::string> terms;
  for (const auto& [key, value] : labels.items()) terms.push_back(key + "=" + TextAt(value, {}));
  return {{"labelSelector", absl::StrJoin(terms, ",")}};
}

bool IsOwnedBy(const Json& object, const std::string& uid) {
  const Json& owners = MemberAt(object, {"metadata", "ownerReferences"});
  return !uid.empty() && std::any_of(owners.begin(), owners.end(), [&uid](const Json& owner) {
    return TextAt(owner, {"uid"}) == uid;
  });
}

// An operation to put first in a JSON patch. A patch addresses list items by position, so if the
// object has changed since it was read, a restored secret could land in another field. A change of
// status alone leaves the generation as it is.
std::string VersionTest(const Json& object) {
  const char* const field =
      MemberAt(object, {"metadata", "generation"}).is_null() ? "resourceVersion" : "generation";
  return absl::StrCat(R"({"op":"test","path":"/metadata/)", field, R"(","value":)",
                      FormatDocument(MemberAt(object, {"metadata", field})), "},");
}

absl::Status MaskRefusal(absl::string_view why) {
  return absl::PermissionDeniedError(absl::StrCat(
      "the request holds a mask that Sandy cannot replace with its real value: ", why,
      ". A mask must stay in the field where it was read, in a JSON update or patch of that object "
      "or its owner. Read the object again, or send a patch that changes only your part"));
}

class LiveClusterChange final : public ClusterChange {
 public:
  LiveClusterChange(Run& run, std::shared_ptr<const Cluster> cluster, KubernetesCall call,
                    Request request)
      : run_(run),
        cluster_(std::move(cluster)),
        call_(std::move(call)),
        request_(std::move(request)),
        secrets_(run.masking_rules(), OptionsForRead(run, call_)) {}

  Task<absl::Status> ResolveMasks() override {
    const auto has_mask = [](const Header& header) { return HasMask(header.value); };
    if (HasMask(FormatQuery(request_.query)) || std::ranges::any_of(request_.headers, has_mask))
      co_return MaskRefusal("it is not in the body");
    if (!HasMask(request_.body)) co_return absl::OkStatus();
    const absl::Status restored = co_await RestoreBody();
    co_return restored.ok() ? restored : MaskRefusal(restored.message());
  }

  const std::optional<std::string>& restored_body() const override { return restored_body_; }

  // Errors and warnings quote the request in forms that masking does not know, such as Go's own.
  absl::StatusOr<Response> ReviewRestored(const Response& reply, uint64_t& masked) override {
    if (reply.status >= 300)
      return KubernetesError(reply.status, DescribeRejection(reply, /*may_quote=*/false));
    const absl::StatusOr<Json> object = secrets_.MaskResult(reply.body, masked);
    RETURN_IF_ERROR(Annotate(object.status(), "its reply is withheld, as it cannot be masked"));
    return Response{.status = reply.status,
                    .headers = {{"content-type", "application/json"}},
                    .body = FormatDocument(*object)};
  }

  Task<void> SendPreview(std::string approval) override {
    Preview preview;
    preview.set_run_id(run_.id());
    preview.set_approval(approval);
    const absl::StatusOr<std::string> diff = co_await FindDiff(approval);
    if (!diff.ok()) {
      preview.set_problem(
          masking::MaskWholeText(diff.status().message(), run_.masking_rules()).text);
    } else if (diff->empty()) {
      preview.set_problem("the dry run changed nothing, unless within a masked value");
    } else {
      preview.set_diff(*diff);
    }
    run_.shared().daemon.SendPreview(std::move(preview));
  }

 private:
  bool ChangesObject() const { return call_.verb() == "update" || call_.verb() == "patch"; }

  // Other subresources may ignore dryRun, and reading one may act.
  bool IsForObject() const {
    const std::string& part = call_.subresource();
    return !call_.resource().empty() && (part.empty() || part == "scale" || part == "status");
  }

  Task<absl::Status> RestoreBody() {
    if (!ChangesObject() || !IsForObject())
      co_return absl::InvalidArgumentError("it is not an update or a patch of an object");
    ClusterClient client(run_, cluster_);
    CO_RETURN_IF_ERROR(co_await ReadObject(client));
    if (live_->is_null()) co_return absl::NotFoundError("the object does not exist");
    const std::string type = MediaType(request_.headers);
    absl::StatusOr<std::string> body = RestoreMasks(secrets_, *live_, type, request_.body);
    if (absl::IsNotFound(body.status()) && !HistoryOf(call_).empty()) {
      CO_RETURN_IF_ERROR(co_await ReadHistory(client));
      body = RestoreMasks(secrets_, *live_, type, request_.body);
    }
    CO_RETURN_IF_ERROR(body.status());
    if (type == "application/json-patch+json")
      body->insert(body->find('[') + 1, VersionTest(*live_));
    restored_body_ = *std::move(body);
    co_return absl::OkStatus();
  }

  Task<absl::Status> ReadObject(ClusterClient& client) {
    if (live_) co_return absl::OkStatus();
    Task<absl::StatusOr<Response>> reading = client.Read(request_.path, Query());
    const absl::StatusOr<Response> reply = co_await std::move(reading);
    co_return Annotate(LearnObject(reply), "the object could not be read");
  }

  absl::Status LearnObject(const absl::StatusOr<Response>& reply) {
    if (reply.ok() && reply->status == kNotFound) {
      live_.emplace();
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const Json object, DocumentIn(reply));
    ASSIGN_OR_RETURN(live_, secrets_.Learn(object));
    return absl::OkStatus();
  }

  Task<absl::Status> ReadHistory(ClusterClient& client) {
    const std::string path = absl::StrCat("/apis/apps/v1/namespaces/",
                                          PercentEncode(call_.namespace_()), "/", HistoryOf(call_));
    Task<absl::StatusOr<Response>> reading = client.Read(path, SelectorOf(*live_));
    const absl::StatusOr<Response> reply = co_await std::move(reading);
    co_return Annotate(LearnHistory(reply), "its " + HistoryOf(call_) + " could not be read");
  }

  absl::Status LearnHistory(const absl::StatusOr<Response>& reply) {
    ASSIGN_OR_RETURN(const Json list, DocumentIn(reply));
    const std::string uid = TextAt(*live_, {"metadata", "uid"});
    const char* const root = HistoryOf(call_) == "controllerrevisions" ? ".data" : "";
    for (const Json& item : MemberAt(list, {"items"})) {
      if (IsOwnedBy(item, uid)) RETURN_IF_ERROR(secrets_.Learn(item, root).status());
    }
    return absl::OkStatus();
  }

  Task<absl::StatusOr<std::string>> FindDiff(const std::string& approval) {
    const bool creates = call_.verb() == "create" && call_.subresource().empty();
    const bool deletes = call_.verb() == "delete" && call_.subresource().empty();
    if (!IsForObject() || !(creates || deletes || ChangesObject())) {
      co_return absl::UnimplementedError(
          "Sandy previews only the creation, update, patch or deletion of one object, since the "
          "server might act on a dry run of anything else");
    }
    ClusterClient client(run_, cluster_);
    if (creates) live_.emplace();
    CO_RETURN_IF_ERROR(co_await ReadObject(client));
    if (deletes && live_->is_null()) co_return absl::NotFoundError("the object does not exist");
    if (deletes) co_return DiffObjects(*live_, Json());
    CO_RETURN_IF_ERROR(co_await CheckServedLocally(client));
    Task<absl::StatusOr<Response>> trying = client.DryRun(request_, approval);
    const absl::StatusOr<Response> reply = co_await std::move(trying);
    co_return DiffWith(reply);
  }

  absl::StatusOr<std::string> DiffWith(const absl::StatusOr<Response>& reply) {
    RETURN_IF_ERROR(Annotate(CheckSuccess(reply), "the dry run failed"));
    uint64_t masked = 0;
    absl::StatusOr<Json> after = secrets_.MaskResult(reply->body, masked);
    RETURN_IF_ERROR(Annotate(after.status(), "the dry run's reply could not be read"));
    return DiffObjects(*live_, *std::move(after));
  }

  // The API server passes a request for an aggregated API on to a server that may ignore dryRun.
  Task<absl::Status> CheckServedLocally(ClusterClient& client) {
    if (IsBuiltInGroup(call_.group())) co_return absl::OkStatus();
    const std::vector<std::string> parts = absl::StrSplit(request_.path, '/', absl::SkipEmpty());
    const std::string path =
        absl::StrCat("/apis/apiregistration.k8s.io/v1/apiservices/", parts[2], ".", parts[1]);
    Task<absl::StatusOr<Response>> reading = client.Read(path, Query());
    const absl::StatusOr<Response> reply = co_await std::move(reading);
    const absl::StatusOr<Json> service = DocumentIn(reply);
    CO_RETURN_IF_ERROR(
        Annotate(service.status(), "no dry run was made, as its APIService could not be read"));
    if (TextAt(*service, {"kind"}) == "APIService" &&
        MemberAt(*service, {"spec", "service"}).is_null()) {
      co_return absl::OkStatus();
    }
    co_return absl::UnimplementedError(
        "no dry run was made, as another server provides this API, and might act on it");
  }

  absl::Status CheckSuccess(const absl::StatusOr<Response>& reply) const {
    if (!reply.ok() || reply->status / 100 == 2) return reply.status();
    return absl::FailedPreconditionError(DescribeRejection(*reply, /*may_quote=*/true));
  }

  absl::StatusOr<Json> DocumentIn(const absl::StatusOr<Response>& reply) const {
    RETURN_IF_ERROR(CheckSuccess(reply));
    return ParseDocument(reply->body);
  }

  std::string DescribeRejection(const Response& reply, bool may_quote) const {
    const Json status = ParseDocument(reply.body).value_or(Json());
    const std::string answer = absl::StrCat("the cluster answered ", reply.status);
    const std::string message = TextAt(status, {"message"});
    if (may_quote && !secrets_.Reveals(message))
      return absl::StrCat(answer, message.empty() ? "" : ": ", message);
    std::set<std::string> places;
    for (const Json& cause : MemberAt(status, {"details", "causes"}))
      places.insert(", at " + TextAt(cause, {"field"}));
    const std::string summary =
        absl::StrCat(" ", TextAt(status, {"reason"}), absl::StrJoin(places, ""));
    return absl::StrCat(answer, secrets_.Reveals(summary) ? "" : summary,
                        "; Sandy withheld the text because it could show a masked value");
  }

  Run& run_;
  const std::shared_ptr<const Cluster> cluster_;
  const KubernetesCall call_;
  const Request request_;
  ObjectSecrets secrets_;
  std::optional<Json> live_;  // The masked object, once it has been read. Null if there is none.
  std::optional<std::string> restored_body_;
};

}  // namespace

std::unique_ptr<ClusterChange> ClusterChange::For(Run& run, std::shared_ptr<const Cluster> cluster,
                                                  KubernetesCall call, Request request) {
  return std::make_unique<LiveClusterChange>(run, std::move(cluster), std::move(call),
                                             std::move(request));
}

}  // namespace sandy::gateway

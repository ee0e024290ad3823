#include "sandyd/gateway/aws/naming.h"
#include "sandyd/gateway/kubernetes/naming.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/fuzz/request.h"
#include "tests/unit/gateway/support.h"

namespace sandy::gateway {
namespace {

void NameForAws(const Request& request) {
  const std::optional<Endpoint> endpoint = SmallCatalog().Find(request.headers.Get("host"));
  if (!endpoint) return;
  const absl::StatusOr<std::string> name = NameOperation(*endpoint, request);
  const absl::StatusOr<Request> sent = AsReceived(request);
  if (!name.ok() || !sent.ok()) return;
  Require(NameOperation(*endpoint, *sent) == name,
          "what is sent on is the operation that was named");
}

void NameForKubernetes(Head head) {
  const absl::StatusOr<KubernetesName> name = NameKubernetesCall(head);
  if (!name.ok() || !CheckKubernetesCall(name->call, head).ok()) return;
  head.target = name->sent_path + "?" + FormatQuery(name->sent_query);
  const absl::StatusOr<KubernetesName> sent = NameKubernetesCall(head);
  Require(sent.ok() && sent->call.SerializeAsString() == name->call.SerializeAsString(),
          "what is sent on is the call that was named");
}

void Fuzz(absl::string_view text) {
  const Input input(text);
  if (input.head.ok()) NameForKubernetes(*input.head);
  if (input.request.ok()) NameForAws(*input.request);
}

}  // namespace
}  // namespace sandy::gateway

SANDY_FUZZ(sandy::gateway::Fuzz)

#include "gateway/aws/documents.h"
#include "gateway/aws/facts.h"
#include "gateway/aws/naming.h"
#include "gateway/aws/owner_names.h"
#include "gateway/kubernetes/naming.h"
#include "gateway/limits.h"
#include "lib/base/limits.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/fuzz/request.h"
#include "tests/unit/gateway/support.h"

namespace sandy::gateway {
namespace {

void NameForAws(const Request& request) {
  const std::optional<Endpoint> endpoint = SmallCatalog().Find(request.headers.Get("host"));
  if (!endpoint) return;
  const absl::StatusOr<std::string> name = NameOperation(*endpoint, request);
  // Encoding the query again can triple its length, and so take the head past the parser's limit.
  if (!name.ok() || FormatRequestHead(request).size() > kMaxHeadBytes) return;
  const absl::StatusOr<Request> sent = AsReceived(request);
  Require(sent.ok(), "what is sent on is a well-formed request");
  Require(NameOperation(*endpoint, *sent) == name,
          "what is sent on is the operation that was named");
  const auto facts_of = [&](const Request& one) {
    const auto facts = FindFacts(*endpoint, one.headers.Get("host"), *name, one);
    return facts.ok() ? facts->SerializeAsString() : "unreadable";
  };
  const std::string facts = facts_of(request);
  Require(facts.size() < 16 * kKiB, "the facts fit in a message to sandyd");
  Require(facts_of(*sent) == facts, "what is sent on names what was found");
}

// The small catalogue leads to few of the formats, so each also gets the input as it is.
void ReadAsDocuments(absl::string_view text) {
  OwnerNames names;
  const FieldVisitor visit = [&names](const Field& field) {
    Require(field.path.size() <= kMaxDocumentDepth + 2, "a path is bounded");
    names.AddText(field.value);
  };
  for (const auto read : {ReadCbor, ReadJson, ReadXml}) read(text, visit).IgnoreError();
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
  ReadAsDocuments(text);
  const Input input(text);
  if (input.head.ok()) NameForKubernetes(*input.head);
  if (input.request.ok()) NameForAws(*input.request);
}

}  // namespace
}  // namespace sandy::gateway

SANDY_FUZZ(sandy::gateway::Fuzz)

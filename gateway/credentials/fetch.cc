#include "gateway/credentials/fetch.h"

#include <absl/time/clock.h>

#include "gateway/credentials/aws_keys.h"
#include "gateway/credentials/eks.h"
#include "gateway/credentials/kubeconfig.h"

namespace sandy::gateway {
namespace {

Task<absl::Status> FetchInto(const SharedState& shared, const FetchCredentials& request,
                             CredentialsFetched& answer) {
  if (request.has_aws_keys()) {
    const absl::StatusOr<Credentials> keys = co_await FetchAwsKeys(shared, request.aws_keys());
    CO_RETURN_IF_ERROR(keys.status());
    *answer.mutable_aws_keys() = *keys;
  } else if (request.has_kubeconfig()) {
    const absl::StatusOr<CredentialsFetched::Context> context =
        ReadKubeconfig(request.kubeconfig());
    CO_RETURN_IF_ERROR(context.status());
    *answer.mutable_context() = *context;
  } else if (request.has_eks_token()) {
    *answer.mutable_eks_token() = MakeEksToken(request.eks_token(), absl::Now());
  } else {
    co_return absl::InternalError("sandyd asked for an unknown kind of credentials");
  }
  co_return absl::OkStatus();
}

}  // namespace

Task<void> AnswerFetchCredentials(const SharedState& shared, FetchCredentials request) {
  CredentialsFetched answer;
  const absl::Status fetched = co_await FetchInto(shared, request, answer);
  if (!fetched.ok()) answer.set_error(Message(fetched));
  shared.daemon.SendCredentialsFetched(std::move(answer));
}

}  // namespace sandy::gateway

#include "sandyd/runs/operator_renewer.h"

#include <algorithm>

#include "lib/base/credential_sources.h"
#include "lib/base/time.h"
#include "sandyd/runs/credentials.h"

namespace sandy {
namespace {

constexpr absl::Duration kLeastPause = absl::Milliseconds(250);
constexpr absl::Duration kRetryPause = absl::Seconds(5);

}  // namespace

MaskText MaskerOf(GatewayLink& gateway) {
  return [&gateway](std::string text,
                    const std::vector<std::string>& known) -> absl::StatusOr<std::string> {
    gateway::MaskTexts request;
    request.set_rules(gateway::MaskTexts::ALL);
    request.mutable_known_secrets()->Assign(known.begin(), known.end());
    ASSIGN_OR_RETURN(MaskedTexts masked, gateway.Mask(std::move(request), std::move(text)));
    return std::move(masked.texts);
  };
}

absl::StatusOr<gateway::AwsIdentity> WithOperatorKeys(const RunAccess::Account& account,
                                                      const v1::AwsCredentials& credentials) {
  ASSIGN_OR_RETURN(gateway::AwsIdentity identity,
                   ToIdentity(account.held_by_operator->name(), credentials));
  *identity.mutable_placeholder() = account.identity.placeholder();
  identity.set_is_mentioned(account.is_mentioned);
  return identity;
}

OperatorRenewer::OperatorRenewer(Run& run, OperatorAws& source, GatewayLink& gateway)
    : run_(run), source_(source), mask_(MaskerOf(gateway)) {}

absl::StatusOr<gateway::AwsIdentity> OperatorRenewer::Supply(const RunAccess::Account& account) {
  const v1::OperatorCredentials& held = *account.held_by_operator;
  ASSIGN_OR_RETURN(const OperatorAws::Fetched fetched,
                   source_.Fetch(held, [this] { return run_.stop_reason().has_value(); }, mask_));
  ASSIGN_OR_RETURN(gateway::AwsIdentity identity, WithOperatorKeys(account, fetched.credentials));
  try {
    threads_.emplace_back([this, held, due = fetched.stale_at](const std::stop_token& stop) {
      KeepFresh(stop, held, due);
    });
  } catch (const std::system_error& error) {
    return ErrnoError("start a thread to renew credentials", error.code().value());
  }
  return identity;
}

// A failed renewal is logged by the daemon. The run notices only once its credentials have expired.
void OperatorRenewer::KeepFresh(const std::stop_token& stop, const v1::OperatorCredentials& held,
                                absl::Time due) {
  while (SleepUntil(std::max(due, After(kLeastPause)), stop)) {
    const auto fetched = source_.Fetch(held, [&stop] { return stop.stop_requested(); }, mask_);
    const auto identity =
        fetched.ok() ? ToIdentity(held.name(), fetched->credentials) : fetched.status();
    due = identity.ok() ? fetched->stale_at : After(kRetryPause);
    if (!identity.ok()) continue;
    gateway::Renew renewal;
    renewal.set_source(AwsSource(held.name()));
    *renewal.mutable_identity() = *identity;
    run_.Renew(renewal);
  }
}

}  // namespace sandy

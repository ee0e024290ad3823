#include "gateway/run.h"

#include <absl/strings/str_cat.h>

#include "gateway/filters/masking_rules.h"
#include "gateway/limits.h"
#include "lib/base/text.h"

namespace sandy::gateway {

Run::Run(const SharedState& shared, const OpenRun& open, UniqueFd body_file,
         std::unique_ptr<RecordedReplies> replay)
    : shared_(shared),
      id_(open.run_id()),
      aws_private_cidrs_(open.aws_private_cidrs().begin(), open.aws_private_cidrs().end()),
      imds_(open.region()),
      held_bytes_(kMaxHeldBytesPerRun, &shared.held_bytes),
      masking_rules_(RulesWith(open.masking())),
      server_directory_(shared.catalog, open),
      identities_(open, imds_.placeholder()),
      confirms_signers_(open.confirms_signers()),
      approved_in_flight_(shared.executor),
      clusters_(open, shared.trust->bundle_path()),
      credential_requests_(shared.executor, shared.daemon, open),
      replay_(std::move(replay)) {
  if (open.has_endpoint_override()) endpoint_override_ = open.endpoint_override();
  if (open.is_recorded() || replay_)
    recording_.emplace(std::move(body_file), shared.recording_bytes);
  shared.daemon.record_masker().Open(open);
}

Run::~Run() {
  shared_.daemon.record_masker().Close(id_);
  shared_.daemon.SendRunClosed(id_);
}

AwsClock& Run::aws_clock() const {
  if (!endpoint_override_) return shared_.aws_clocks[kRealAws];
  const Upstream& to = *endpoint_override_;
  return shared_.aws_clocks[absl::StrCat(to.host(), ":", to.port())];
}

Upstream Run::AwsUpstream(const std::string& host) const {
  if (endpoint_override_) return *endpoint_override_;
  Upstream upstream;
  upstream.set_tls(true);
  upstream.set_aws_endpoint(true);
  upstream.set_host(host);
  upstream.set_port(ServerAddress().port);
  for (const std::string& range : aws_private_cidrs_) upstream.add_private_cidrs(range);
  return upstream;
}

void Run::RenewCredentials(const Renew& renew) {
  identities_.Apply(renew);
  clusters_.Apply(renew);
  credential_requests_.Answered(renew.source(), !renew.has_failure());
}

void Run::ReportRefusal(Intent::Kind kind, absl::string_view host, absl::string_view refusal) {
  if (reported_refusals_.size() > kMaxNoticesPerRun) return;
  host = host.substr(0, kMaxIntentStringBytes);
  if (!reported_refusals_.insert(absl::StrCat(kind, " ", host, " ", refusal)).second) return;
  Intent intent;
  intent.set_run_id(id_);
  intent.set_kind(kind);
  intent.set_host(Printable(host));
  intent.set_refusal(absl::StrCat(
      refusal, reported_refusals_.size() > kMaxNoticesPerRun
                   ? " (further refused lookups and connections of this run are not reported)"
                   : ""));
  shared_.daemon.Notify(std::move(intent));
}

}  // namespace sandy::gateway

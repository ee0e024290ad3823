#include "gateway/filters/record_masker.h"

#include <absl/strings/strip.h>

#include "lib/masking/mask.h"

namespace sandy::gateway {

void RecordMasker::Open(const OpenRun& run) {
  const auto& secrets = run.unrecorded_secrets();
  if (!secrets.empty())
    known_[run.run_id()] = masking::KnownSecrets({secrets.begin(), secrets.end()});
}

void RecordMasker::Mask(Intent& intent) {
  const std::string host = Masked(intent.run_id(), intent.host());
  if (host != intent.host()) intent.set_recorded_host(host);
  // Mask the host and path together, because a webhook's secret path is recognised by its host.
  const std::string url = Masked(intent.run_id(), intent.host() + intent.path());
  absl::string_view path = url;
  if (!absl::ConsumePrefix(&path, host)) path = masking::kMask;
  if (path != intent.path()) intent.set_recorded_path(std::string(path));
  intent.set_refusal(Masked(intent.run_id(), intent.refusal()));
}

void RecordMasker::Mask(Completion& completion) {
  completion.set_error(Masked(completion.run_id(), completion.error()));
}

std::string RecordMasker::Masked(const std::string& run_id, const std::string& text) {
  if (text.empty()) return text;
  const auto known = known_.find(run_id);
  return masking::MaskWholeText(known == known_.end() ? text : known->second.Mask(text).text,
                                shapes_)
      .text;
}

}  // namespace sandy::gateway

// Writes a script's evidence entries to the audit log.
#pragma once

#include <string>

#include "sandyd/audit/log.h"
#include "sandyd/backends/backend.h"
#include "sandyd/gateways/gateway_link.h"

namespace sandy {

class Replayer;

// Returns a ULID: 48 bits of time and the 80 bits of `random`, in Crockford's base 32.
std::string MakeUlid(absl::Time time, absl::string_view random);

// Records one run's evidence. The summary and hypotheses come from the script, and secrets in them
// are masked by pattern. The id, the time and the data file's hash come from Sandy.
class EvidenceRecorder {
 public:
  static constexpr int kMaxEntries = 1000;

  // If there is a `replayer`, the entries go to it, and not to the audit log.
  EvidenceRecorder(audit::Log& audit, audit::Subject subject, Sandbox& sandbox,
                   GatewayLink& gateway, Replayer* replayer = nullptr)
      : audit_(audit),
        subject_(std::move(subject)),
        sandbox_(sandbox),
        gateway_(gateway),
        replayer_(replayer) {}

  // INVALID_ARGUMENT is reported to the script. Any other error ends the run.
  absl::StatusOr<guest::Receipt> Append(const guest::Evidence& entry,
                                        const KeepWaiting& keep_waiting);

  // How many secrets have been masked.
  uint64_t masked() const { return masked_; }

 private:
  // Gives a receipt that has only the summary and the hypotheses.
  absl::StatusOr<guest::Receipt> MaskWords(const guest::Evidence& entry,
                                           const KeepWaiting& keep_waiting);
  absl::Status Check(const guest::Evidence& entry) const;
  std::string NextId(absl::Time now);

  audit::Log& audit_;
  const audit::Subject subject_;
  Sandbox& sandbox_;
  GatewayLink& gateway_;
  Replayer* const replayer_;
  int entries_ = 0;
  uint64_t masked_ = 0;
};

}  // namespace sandy

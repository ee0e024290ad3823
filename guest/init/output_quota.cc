#include "guest/init/output_quota.h"

#include <algorithm>

#include "lib/base/folder_size.h"
#include "lib/base/time.h"

namespace sandy::init {
namespace {

// A folder that is already too big may keep its size. That does not apply if part of it is
// unreadable, because the size assumed for that part must not become room to write in.
uint64_t Allowance(OutputMeter& output, uint64_t limit) {
  const uint64_t bytes = output.Bytes(limit);
  return output.unreadable().empty() ? std::max(limit, bytes) : limit;
}

}  // namespace

OutputQuota::OutputQuota(guest::Claim claim, pid_t program)
    : claim_(std::move(claim)),
      output_(claim_, program),
      most_output_(Allowance(output_, claim_.max_output_bytes())),
      most_other_(claim_.max_output_bytes() + OtherBytes()),
      due_(claim_.has_output() || !claim_.writable_folders().empty() ? After(kCheckInterval)
                                                                     : absl::InfiniteFuture()) {}

bool OutputQuota::IsWithinLimit(bool now) {
  const absl::Time start = absl::Now();
  if (exceeded_ || (!now && start < due_)) return !exceeded_;
  exceeded_ = output_.Bytes(most_output_) > most_output_ || OtherBytes() > most_other_;
  // Measuring a big tree takes at most a tenth of the script's time.
  due_ = After(std::max(kCheckInterval, 9 * (absl::Now() - start)));
  return !exceeded_;
}

uint64_t OutputQuota::OtherBytes() const {
  uint64_t bytes = 0;
  for (const std::string& folder : claim_.writable_folders()) {
    bytes += FolderBytes("/" + folder, claim_.max_output_bytes());
  }
  return bytes;
}

}  // namespace sandy::init

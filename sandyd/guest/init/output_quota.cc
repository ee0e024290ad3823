#include "sandyd/guest/init/output_quota.h"

#include <algorithm>

#include "lib/base/folder_size.h"
#include "lib/base/time.h"
#include "sandyd/guest/layout.h"

namespace sandy::init {
namespace {

constexpr absl::Duration kInterval = absl::Milliseconds(250);

}  // namespace

OutputQuota::OutputQuota(guest::Claim claim)
    : claim_(std::move(claim)),
      most_output_(std::max(claim_.max_output_bytes(), OutputBytes())),
      most_other_(claim_.max_output_bytes() + OtherBytes()),
      due_(claim_.has_output() || !claim_.writable_folders().empty() ? After(kInterval)
                                                                     : absl::InfiniteFuture()) {}

bool OutputQuota::Holds(bool now) {
  const absl::Time start = absl::Now();
  if (exceeded_ || (!now && start < due_)) return !exceeded_;
  exceeded_ = OutputBytes() > most_output_ || OtherBytes() > most_other_;
  // Measuring a big tree takes at most a tenth of the script's time.
  due_ = After(std::max(kInterval, 9 * (absl::Now() - start)));
  return !exceeded_;
}

uint64_t OutputQuota::OutputBytes() {
  unreadable_.clear();
  return FolderBytes(guest::Inside(guest::kOutput), claim_.max_output_bytes(), &unreadable_);
}

uint64_t OutputQuota::OtherBytes() const {
  uint64_t bytes = 0;
  for (const std::string& folder : claim_.writable_folders()) {
    bytes += FolderBytes("/" + folder, claim_.max_output_bytes());
  }
  return bytes;
}

}  // namespace sandy::init

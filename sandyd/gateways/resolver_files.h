#pragma once

#include <string>

#include <absl/synchronization/mutex.h>

#include "sandyd/jails/plan.h"

namespace sandy {

// Keeps copies of the host's resolv.conf and hosts in a folder that every gateway mounts as /etc.
// The C library rereads them when they change, so a running gateway notices when a VPN connects or
// disconnects. Mounting the originals would not work: most programs replace those files, and a bind
// mount keeps showing the old one.
class ResolverFiles {
 public:
  explicit ResolverFiles(std::string folder) : folder_(std::move(folder)) {}

  // If the folder cannot be written, as on a full disk, the jail gets copies that do not change.
  absl::Status AddTo(JailPlan& plan);

  // Brings the copies up to date. If nothing has changed, that costs two stat calls.
  void Refresh();

 private:
  // Gives whether the copies are current.
  bool Copy() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string folder_;
  absl::Mutex mutex_;
  std::string copied_version_ ABSL_GUARDED_BY(mutex_);
  bool is_failing_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace sandy

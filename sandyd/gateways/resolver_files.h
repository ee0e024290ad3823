#pragma once

#include <mutex>
#include <string>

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
  // Gives whether the copies are current. Needs the mutex.
  bool Copy();

  const std::string folder_;
  std::mutex mutex_;
  std::string copied_version_;
  bool is_failing_ = false;
};

}  // namespace sandy

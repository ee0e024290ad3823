#include "sandyd/rpc/subordinate_uids.h"

#include <shadow/subid.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <memory>

#include <absl/synchronization/mutex.h>

namespace sandy {

bool MayBeSubordinate(uid_t uid) {
  const std::optional<std::vector<uid_t>> owners = OwnersOfSubordinate(uid);
  return !owners || !owners->empty();
}

std::optional<std::vector<uid_t>> OwnersOfSubordinate(uid_t uid) {
  static absl::Mutex mutex(absl::kConstInit);  // libsubid is not thread-safe.
  const absl::MutexLock lock(&mutex);
  static const bool ready = subid_init("sandyd", stderr);
  if (!ready) return std::nullopt;
  uid_t* owners = nullptr;
  const int count = subid_get_uid_owners(uid, &owners);
  const std::unique_ptr<uid_t, void (*)(void*)> release(owners, std::free);
  if (count >= 0) return std::vector<uid_t>(owners, owners + count);
  // It fails if a range's owner does not resolve, and also on a host that has no such file.
  if (access("/etc/subuid", F_OK) == 0 || errno != ENOENT) return std::nullopt;
  return std::vector<uid_t>();
}

}  // namespace sandy

#include "lib/confine/landlock.h"

#include <linux/landlock.h>
#include <sys/syscall.h>

#include "lib/base/file.h"

namespace sandy::spawn {
namespace {

constexpr uint64_t kTruncate = 1ULL << 14;  // Newer than Debian 12's headers.
constexpr uint64_t kRead =
    LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR | LANDLOCK_ACCESS_FS_EXECUTE;
constexpr uint64_t kWrite = LANDLOCK_ACCESS_FS_WRITE_FILE | LANDLOCK_ACCESS_FS_REMOVE_DIR |
                            LANDLOCK_ACCESS_FS_REMOVE_FILE | LANDLOCK_ACCESS_FS_MAKE_DIR |
                            LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REFER | kTruncate;

// Every file right that this version of Landlock can withhold, up to truncation.
uint64_t KnownRights(long version) {
  uint64_t rights = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1;
  if (version >= 2) rights |= LANDLOCK_ACCESS_FS_REFER;
  if (version >= 3) rights |= kTruncate;
  return rights;
}

absl::Status Allow(int ruleset, const std::string& path, uint64_t rights) {
  ASSIGN_OR_RETURN(const UniqueFd folder, OpenWithoutLinks(AT_FDCWD, path, O_PATH | O_DIRECTORY));
  const landlock_path_beneath_attr rule = {.allowed_access = rights, .parent_fd = folder.get()};
  return Sys(syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0),
             "add a Landlock rule");
}

}  // namespace

long LandlockVersion() {
  return syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
}

absl::Status RestrictFiles(const jail::JailSpec& spec) {
  const long version = LandlockVersion();
  if (version < 0 && (errno == ENOSYS || errno == EOPNOTSUPP)) return absl::OkStatus();
  RETURN_IF_ERROR(Sys(version, "ask for Landlock's version"));

  const uint64_t known = KnownRights(version);
  const landlock_ruleset_attr handled = {.handled_access_fs = known};
  ASSIGN_OR_RETURN(const UniqueFd ruleset,
                   OwnFd(syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0),
                         "make a Landlock ruleset"));
  RETURN_IF_ERROR(Allow(ruleset.get(), "/", kRead));
  RETURN_IF_ERROR(Allow(ruleset.get(), "/dev", LANDLOCK_ACCESS_FS_WRITE_FILE));
  for (const std::string& path : spec.writable_paths()) {
    RETURN_IF_ERROR(Allow(ruleset.get(), "/" + path, kWrite & known));
  }
  return Sys(syscall(SYS_landlock_restrict_self, ruleset.get(), 0), "apply Landlock");
}

}  // namespace sandy::spawn

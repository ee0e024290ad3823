// Files and descriptors. Every descriptor made here is close-on-exec.
#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <string>
#include <vector>

#include <absl/time/time.h>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace sandy {

// Takes the result of a system call that returns a descriptor.
absl::StatusOr<UniqueFd> OwnFd(long result, absl::string_view operation);

absl::StatusOr<UniqueFd> Duplicate(int fd);

std::vector<int> RawFds(const std::vector<UniqueFd>& fds);

absl::StatusOr<UniqueFd> OpenAt(int dir, const std::string& path, int flags, mode_t mode = 0);
inline absl::StatusOr<UniqueFd> Open(const std::string& path, int flags, mode_t mode = 0) {
  return OpenAt(AT_FDCWD, path, flags, mode);
}

// Opens `path` with no symlink in any component. A relative path must also stay beneath `dir`.
// INVALID_ARGUMENT if it breaks either rule.
absl::StatusOr<UniqueFd> OpenWithoutLinks(int dir, const std::string& path, int flags,
                                          mode_t mode = 0);

// Reads to the end. OUT_OF_RANGE if there is more than `max_bytes`.
absl::StatusOr<std::string> ReadAll(int fd, size_t max_bytes);
absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes);

absl::Status WriteAll(int fd, absl::string_view data);

// Writes to a file that exists, such as one in /proc or a cgroup.
absl::Status WriteAt(int dir, const std::string& path, absl::string_view data);

// Replaces `path` in one step, durably. Only for folders that no other user can write.
absl::Status ReplaceFile(const std::string& path, absl::string_view data, mode_t mode);

// Makes each missing folder of the relative `path` beneath `dir`, following no link, and opens the
// last.
absl::StatusOr<UniqueFd> MakeDirectories(int dir, absl::string_view path, mode_t mode);

// The names in a folder, sorted, without "." and "..". `dir` may be an O_PATH descriptor.
absl::StatusOr<std::vector<std::string>> ListDirectory(int dir);

// What users other than root can still write to the file system of `path`.
absl::StatusOr<uint64_t> FreeBytes(const std::string& path);

// "a/b/c" gives "a/b" and "c"; "c" gives "" and "c".
std::string DirName(absl::string_view path);
std::string BaseName(absl::string_view path);

struct FdPair {
  UniqueFd first;   // A pipe's read end.
  UniqueFd second;  // A pipe's write end.
};
absl::StatusOr<FdPair> MakePipe();
absl::StatusOr<FdPair> MakeSocketPair();

// The poll(2) timeout that ends at `deadline`.
int PollTimeout(absl::Time deadline);

// Waits for poll(2) `events` or a hang-up. DEADLINE_EXCEEDED after `deadline`.
absl::Status WaitFor(int fd, short events, absl::Time deadline);

}  // namespace sandy

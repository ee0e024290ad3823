#include "lib/base/file.h"

#include <dirent.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <climits>
#include <memory>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/time/clock.h>

namespace sandy {

absl::StatusOr<UniqueFd> OwnFd(long result, absl::string_view operation) {
  RETURN_IF_ERROR(Sys(result, operation));
  return UniqueFd(static_cast<int>(result));
}

absl::StatusOr<UniqueFd> Duplicate(int fd) {
  return OwnFd(fcntl(fd, F_DUPFD_CLOEXEC, 0), "duplicate a descriptor");
}

std::vector<int> RawFds(const std::vector<UniqueFd>& fds) {
  std::vector<int> raw;
  raw.reserve(fds.size());
  for (const UniqueFd& fd : fds) raw.push_back(fd.get());
  return raw;
}

absl::StatusOr<UniqueFd> OpenAt(int dir, const std::string& path, int flags, mode_t mode) {
  const std::string operation = "open " + path;
  return OwnFd(openat(dir, path.c_str(), flags | O_CLOEXEC, mode), operation);
}

absl::StatusOr<UniqueFd> OpenWithoutLinks(int dir, const std::string& path, int flags,
                                          mode_t mode) {
  open_how how = {};
  how.flags = static_cast<unsigned>(flags | O_CLOEXEC);
  how.mode = mode;
  how.resolve = RESOLVE_NO_SYMLINKS | (absl::StartsWith(path, "/") ? 0 : RESOLVE_BENEATH);
  const std::string operation = "open " + path;
  const long fd = syscall(SYS_openat2, dir, path.c_str(), &how, sizeof how);
  if (fd < 0 && errno == ELOOP) {
    return absl::InvalidArgumentError(path + " is a symlink or lies behind one; use a real " +
                                      "file or folder");
  }
  if (fd < 0 && errno == EXDEV) return absl::InvalidArgumentError(path + " leaves its folder");
  return OwnFd(fd, operation);
}

absl::StatusOr<std::string> ReadAll(int fd, size_t max_bytes) {
  std::string data;
  std::array<char, 65536> buffer;
  while (true) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
    RETURN_IF_ERROR(Sys(count, "read"));
    if (count == 0) return data;
    if (data.size() + count > max_bytes) {
      return absl::OutOfRangeError(absl::StrCat("larger than the limit of ", max_bytes, " bytes"));
    }
    data.append(buffer.data(), count);
  }
}

absl::StatusOr<std::string> ReadFile(const std::string& path, size_t max_bytes) {
  ASSIGN_OR_RETURN(const UniqueFd fd, Open(path, O_RDONLY));
  absl::StatusOr<std::string> data = ReadAll(fd.get(), max_bytes);
  if (!data.ok()) return Annotate(data.status(), path);
  return data;
}

absl::Status WriteAll(int fd, absl::string_view data) {
  while (!data.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(fd, data.data(), data.size()));
    if (count < 0 && errno == EAGAIN) {
      RETURN_IF_ERROR(WaitFor(fd, POLLOUT, absl::InfiniteFuture()));
      continue;
    }
    RETURN_IF_ERROR(Sys(count, "write"));
    data.remove_prefix(count);
  }
  return absl::OkStatus();
}

absl::Status WriteAt(int dir, const std::string& path, absl::string_view data) {
  ASSIGN_OR_RETURN(const UniqueFd fd, OpenAt(dir, path, O_WRONLY));
  return Annotate(WriteAll(fd.get(), data), path);
}

absl::Status ReplaceFile(const std::string& path, absl::string_view data, mode_t mode) {
  const std::string draft = path + ".new";
  ASSIGN_OR_RETURN(const UniqueFd fd, Open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, mode));
  RETURN_IF_ERROR(Annotate(Sys(fchmod(fd.get(), mode), "chmod"), draft));  // Whatever the umask.
  RETURN_IF_ERROR(Annotate(WriteAll(fd.get(), data), draft));
  RETURN_IF_ERROR(Annotate(Sys(fdatasync(fd.get()), "sync"), draft));
  return Annotate(Sys(rename(draft.c_str(), path.c_str()), "rename"), draft);
}

absl::StatusOr<UniqueFd> MakeDirectories(int dir, absl::string_view path, mode_t mode) {
  ASSIGN_OR_RETURN(UniqueFd current, OpenAt(dir, ".", O_PATH | O_DIRECTORY));
  const std::vector<std::string> names = absl::StrSplit(path, '/', absl::SkipEmpty());
  for (const std::string& name : names) {
    if (mkdirat(current.get(), name.c_str(), mode) < 0 && errno != EEXIST) {
      const absl::Status error = ErrnoError("make the folder");
      return Annotate(error, path);
    }
    ASSIGN_OR_RETURN(current, OpenWithoutLinks(current.get(), name, O_PATH | O_DIRECTORY));
  }
  return current;
}

absl::StatusOr<std::vector<std::string>> ListDirectory(int dir) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenAt(dir, ".", O_RDONLY | O_DIRECTORY));
  const std::unique_ptr<DIR, int (*)(DIR*)> stream(fdopendir(fd.get()), closedir);
  if (!stream) return ErrnoError("list a folder");
  std::ignore = fd.Release();  // The stream owns it now.

  std::vector<std::string> names;
  while (true) {
    errno = 0;
    const dirent* entry = readdir(stream.get());
    if (entry == nullptr) break;
    const absl::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  if (errno != 0) return ErrnoError("list a folder");
  std::ranges::sort(names);
  return names;
}

absl::StatusOr<uint64_t> FreeBytes(const std::string& path) {
  struct statvfs disk = {};
  RETURN_IF_ERROR(Sys(statvfs(path.c_str(), &disk), path));
  return uint64_t{disk.f_bavail} * disk.f_frsize;
}

std::string DirName(absl::string_view path) {
  const size_t slash = path.rfind('/');
  if (slash == absl::string_view::npos) return "";
  return std::string(path.substr(0, std::max<size_t>(slash, 1)));
}

std::string BaseName(absl::string_view path) {
  return std::string(path.substr(path.rfind('/') + 1));
}

absl::StatusOr<FdPair> MakePipe() {
  std::array<int, 2> fds;
  RETURN_IF_ERROR(Sys(pipe2(fds.data(), O_CLOEXEC), "make a pipe"));
  return FdPair{UniqueFd(fds[0]), UniqueFd(fds[1])};
}

absl::StatusOr<FdPair> MakeSocketPair() {
  std::array<int, 2> fds;
  RETURN_IF_ERROR(
      Sys(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, fds.data()), "make a socket pair"));
  return FdPair{UniqueFd(fds[0]), UniqueFd(fds[1])};
}

int PollTimeout(absl::Time deadline) {
  if (deadline == absl::InfiniteFuture()) return -1;
  const absl::Duration left = absl::Ceil(deadline - absl::Now(), absl::Milliseconds(1));
  return static_cast<int>(std::clamp<int64_t>(absl::ToInt64Milliseconds(left), 0, INT_MAX));
}

absl::Status WaitFor(int fd, short events, absl::Time deadline) {
  pollfd entry = {.fd = fd, .events = events};
  const long ready = TEMP_FAILURE_RETRY(poll(&entry, 1, PollTimeout(deadline)));
  RETURN_IF_ERROR(Sys(ready, "poll"));
  return ready == 0 ? absl::DeadlineExceededError("no answer in time") : absl::OkStatus();
}

}  // namespace sandy

#include "guest/microvm/relay/file_server.h"

#include <linux/fuse.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "lib/base/file.h"
#include "lib/base/limits.h"

namespace sandy::vm {
namespace {

using Need = Exports::Need;
using ResolvedPath = Exports::ResolvedPath;

constexpr uint32_t kProtocolMinor = 31;
constexpr uint32_t kMaxTransferBytes = 128 * kKiB;
constexpr uint64_t kCacheSeconds = 1;
constexpr mode_t kPermissions = 01777;

// Returns zero or an errno. A ResolvedPath that was not found has an invalid folder, so EBADF means
// ENOENT.
int Check(long result) {
  if (result >= 0) return 0;
  return errno == EBADF ? ENOENT : errno;
}

int Stat(const ResolvedPath& place, struct stat& info) {
  if (!place.folder.valid()) return ENOENT;
  return Check(fstatat(place.folder.get(), place.name.c_str(), &info, AT_SYMLINK_NOFOLLOW));
}

// Never a link or a special file.
UniqueFd OpenPlain(const ResolvedPath& place, int flags, mode_t mode = 0) {
  UniqueFd fd(openat(place.folder.get(), place.name.c_str(),
                     flags | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, mode & kPermissions));
  struct stat info = {};
  if (!fd.valid() || (fstat(fd.get(), &info) == 0 && S_ISREG(info.st_mode))) return fd;
  fd.Reset();
  errno = EACCES;
  return fd;
}

fuse_attr ToAttributes(const struct stat& info) {
  return {.ino = info.st_ino,
          .size = static_cast<uint64_t>(info.st_size),
          .blocks = static_cast<uint64_t>(info.st_blocks),
          .atime = static_cast<uint64_t>(info.st_atim.tv_sec),
          .mtime = static_cast<uint64_t>(info.st_mtim.tv_sec),
          .ctime = static_cast<uint64_t>(info.st_ctim.tv_sec),
          .atimensec = static_cast<uint32_t>(info.st_atim.tv_nsec),
          .mtimensec = static_cast<uint32_t>(info.st_mtim.tv_nsec),
          .ctimensec = static_cast<uint32_t>(info.st_ctim.tv_nsec),
          .mode = info.st_mode,
          .nlink = static_cast<uint32_t>(info.st_nlink),
          .uid = info.st_uid,
          .gid = info.st_gid};
}

int SetTimes(const ResolvedPath& place, const fuse_setattr_in& change) {
  const auto time = [&](uint32_t given, uint64_t seconds, uint32_t nanoseconds) {
    return timespec{static_cast<time_t>(seconds),
                    (change.valid & given) != 0 ? nanoseconds : UTIME_OMIT};
  };
  const std::array<timespec, 2> times = {time(FATTR_ATIME, change.atime, change.atimensec),
                                         time(FATTR_MTIME, change.mtime, change.mtimensec)};
  return Check(
      utimensat(place.folder.get(), place.name.c_str(), times.data(), AT_SYMLINK_NOFOLLOW));
}

int SetMode(const ResolvedPath& place, mode_t mode) {
  struct stat info = {};
  if (const int error = Stat(place, info)) return error;
  if (S_ISLNK(info.st_mode)) return EPERM;
  return Check(fchmodat(place.folder.get(), place.name.c_str(), mode & kPermissions, 0));
}

}  // namespace

// Reading past the end gives zeros, and an empty name.
class FileServer::Request {
 public:
  explicit Request(absl::string_view message) : rest_(message), header_(Take<fuse_in_header>()) {}

  const fuse_in_header& header() const { return header_; }
  uint64_t node() const { return header_.nodeid; }
  bool empty() const { return rest_.empty(); }

  template <typename Part>
  Part Take() {
    Part part = {};
    const absl::string_view bytes = TakeBytes(sizeof part);
    if (!bytes.empty()) std::memcpy(&part, bytes.data(), bytes.size());
    return part;
  }

  absl::string_view TakeBytes(size_t most) {
    const absl::string_view bytes = rest_.substr(0, most);
    rest_.remove_prefix(bytes.size());
    return bytes;
  }

  absl::string_view TakeName() {
    const absl::string_view name = TakeBytes(rest_.find('\0'));
    return TakeBytes(1).empty() ? "" : name;
  }

 private:
  absl::string_view rest_;
  const fuse_in_header header_;
};

std::optional<std::string> FileServer::Answer(absl::string_view message) {
  Request request(message);
  const uint32_t opcode = request.header().opcode;
  if (opcode == FUSE_FORGET)
    exports_.Forget(request.node(), request.Take<fuse_forget_in>().nlookup);
  if (opcode == FUSE_BATCH_FORGET) ForgetMany(request);
  if (opcode == FUSE_FORGET || opcode == FUSE_BATCH_FORGET || opcode == FUSE_INTERRUPT) {
    return std::nullopt;
  }
  reply_.assign(sizeof(fuse_out_header), '\0');
  const int error = Dispatch(request);
  if (error != 0) reply_.resize(sizeof(fuse_out_header));
  const fuse_out_header header = {static_cast<uint32_t>(reply_.size()), -error,
                                  request.header().unique};
  std::memcpy(reply_.data(), &header, sizeof header);
  return std::move(reply_);
}

int FileServer::Dispatch(Request& request) {
  const uint64_t node = request.node();
  switch (request.header().opcode) {
    case FUSE_INIT:
      return Initialise(request);
    case FUSE_LOOKUP:
      return AppendEntry(exports_.Find(node, request.TakeName(), Need::kLook));
    case FUSE_GETATTR:
      return GetAttributes(node);
    case FUSE_SETATTR:
      return SetAttributes(request);
    case FUSE_READLINK:
      return ReadLink(node);
    case FUSE_MKDIR:
      return MakeFolder(request);
    case FUSE_UNLINK:
      return Remove(request, 0);
    case FUSE_RMDIR:
      return Remove(request, AT_REMOVEDIR);
    case FUSE_RENAME:
      return Rename(request);
    case FUSE_CREATE:
      return Create(request);
    case FUSE_OPEN:
      return OpenFile(node, request.Take<fuse_open_in>().flags);
    case FUSE_OPENDIR:
      return OpenFolder(node);
    case FUSE_READ:
      return Read(request);
    case FUSE_WRITE:
      return Write(request);
    case FUSE_READDIR:
      return ReadFolder(request);
    case FUSE_FSYNC:
      return Check(fsync(FdOf(request.Take<fuse_fsync_in>().fh)));
    case FUSE_RELEASE:
    case FUSE_RELEASEDIR:
      handles_.erase(request.Take<fuse_release_in>().fh);
      return 0;
    case FUSE_STATFS:
      return DescribeFileSystem(node);
    default:
      return ENOSYS;
  }
}

// With no write-back cache, what a script has written is on the host when its call returns.
int FileServer::Initialise(Request& request) {
  return Append(fuse_init_out{.major = FUSE_KERNEL_VERSION,
                              .minor = kProtocolMinor,
                              .max_readahead = request.Take<fuse_init_in>().max_readahead,
                              .flags = FUSE_ASYNC_READ | FUSE_BIG_WRITES,
                              .max_write = kMaxTransferBytes});
}

int FileServer::AppendEntry(const ResolvedPath& place) {
  struct stat info = {};
  if (const int error = Stat(place, info)) return error;
  return Append(fuse_entry_out{.nodeid = exports_.Remember(place.path),
                               .entry_valid = kCacheSeconds,
                               .attr_valid = kCacheSeconds,
                               .attr = ToAttributes(info)});
}

int FileServer::GetAttributes(uint64_t node) {
  struct stat info = {};
  int error = Stat(exports_.Find(node, Need::kLook), info);
  // A file can be open after its removal.
  for (auto next = handles_.begin(); error != 0 && next != handles_.end(); ++next) {
    if (next->second.node == node) error = Check(fstat(next->second.fd.get(), &info));
  }
  if (error != 0) return error;
  return Append(fuse_attr_out{.attr_valid = kCacheSeconds, .attr = ToAttributes(info)});
}

int FileServer::SetAttributes(Request& request) {
  const auto change = request.Take<fuse_setattr_in>();
  const auto asks = [&change](uint32_t bits) { return (change.valid & bits) != 0; };
  const ResolvedPath place = exports_.Find(request.node(), Need::kOpen);
  int error = asks(FATTR_UID | FATTR_GID) ? EPERM : 0;
  if (error == 0 && asks(FATTR_SIZE)) {
    const UniqueFd opened = asks(FATTR_FH) ? UniqueFd() : OpenPlain(place, O_WRONLY);
    const int fd = asks(FATTR_FH) ? FdOf(change.fh) : opened.get();
    error = Check(fd < 0 ? -1 : ftruncate(fd, static_cast<off_t>(change.size)));
  }
  if (error == 0 && asks(FATTR_MODE)) error = SetMode(place, change.mode);
  if (error == 0 && asks(FATTR_ATIME | FATTR_MTIME)) error = SetTimes(place, change);
  return error != 0 ? error : GetAttributes(request.node());
}

int FileServer::ReadLink(uint64_t node) {
  const ResolvedPath place = exports_.Find(node, Need::kOpen);
  std::array<char, PATH_MAX - 1> target;
  const ssize_t size =
      readlinkat(place.folder.get(), place.name.c_str(), target.data(), target.size());
  if (size > 0) reply_.append(target.data(), size);
  return Check(size);
}

int FileServer::MakeFolder(Request& request) {
  const mode_t mode = request.Take<fuse_mkdir_in>().mode & kPermissions;
  const ResolvedPath place = exports_.Find(request.node(), request.TakeName(), Need::kChange);
  const int error = Check(mkdirat(place.folder.get(), place.name.c_str(), mode));
  return error != 0 ? error : AppendEntry(place);
}

int FileServer::Remove(Request& request, int flags) {
  const ResolvedPath place = exports_.Find(request.node(), request.TakeName(), Need::kChange);
  const int error = Check(unlinkat(place.folder.get(), place.name.c_str(), flags));
  if (error == 0) exports_.NoteRemoval(place.path);
  return error;
}

int FileServer::Rename(Request& request) {
  const uint64_t folder = request.Take<fuse_rename_in>().newdir;
  const ResolvedPath from = exports_.Find(request.node(), request.TakeName(), Need::kChange);
  const ResolvedPath to = exports_.Find(folder, request.TakeName(), Need::kChange);
  const int error =
      Check(renameat(from.folder.get(), from.name.c_str(), to.folder.get(), to.name.c_str()));
  if (error == 0) exports_.NoteRename(from.path, to.path);
  return error;
}

int FileServer::Create(Request& request) {
  const auto asked = request.Take<fuse_create_in>();
  const ResolvedPath place = exports_.Find(request.node(), request.TakeName(), Need::kChange);
  const int flags = static_cast<int>(asked.flags & (O_ACCMODE | O_EXCL | O_TRUNC));
  UniqueFd fd = OpenPlain(place, O_CREAT | flags, asked.mode);
  if (const int error = fd.valid() ? AppendEntry(place) : Check(-1)) return error;
  fuse_entry_out told = {};
  std::memcpy(&told, reply_.data() + sizeof(fuse_out_header), sizeof told);
  return Keep({told.nodeid, std::move(fd)});
}

int FileServer::OpenFile(uint64_t node, uint32_t flags) {
  UniqueFd fd = OpenPlain(exports_.Find(node, Need::kOpen), static_cast<int>(flags & O_ACCMODE));
  return fd.valid() ? Keep({node, std::move(fd)}) : Check(-1);
}

int FileServer::OpenFolder(uint64_t node) {
  const ResolvedPath place = exports_.Find(node, Need::kOpen);
  UniqueFd fd(openat(place.folder.get(), place.name.c_str(),
                     O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
  if (!fd.valid()) return Check(-1);
  absl::StatusOr<std::vector<std::string>> names = ListDirectory(fd.get());
  return names.ok() ? Keep({node, std::move(fd), *std::move(names)}) : EIO;
}

int FileServer::Read(Request& request) {
  const auto asked = request.Take<fuse_read_in>();
  if (asked.size > kMaxTransferBytes) return EINVAL;
  const size_t start = reply_.size();
  reply_.resize(start + asked.size);
  const ssize_t count =
      pread(FdOf(asked.fh), reply_.data() + start, asked.size, static_cast<off_t>(asked.offset));
  if (count >= 0) reply_.resize(start + count);
  return Check(count);
}

int FileServer::Write(Request& request) {
  const auto asked = request.Take<fuse_write_in>();
  const absl::string_view data = request.TakeBytes(asked.size);
  const ssize_t count =
      pwrite(FdOf(asked.fh), data.data(), data.size(), static_cast<off_t>(asked.offset));
  return count < 0 ? Check(count) : Append(fuse_write_out{.size = static_cast<uint32_t>(count)});
}

int FileServer::ReadFolder(Request& request) {
  const auto asked = request.Take<fuse_read_in>();
  const auto found = handles_.find(asked.fh);
  if (found == handles_.end()) return EBADF;
  const Handle& folder = found->second;
  const size_t end = reply_.size() + std::min(asked.size, kMaxTransferBytes);
  for (uint64_t index = asked.offset; index < folder.names.size(); ++index) {
    const std::string& name = folder.names[index];
    const size_t next = reply_.size() + FUSE_DIRENT_ALIGN(FUSE_NAME_OFFSET + name.size());
    if (next > end) break;
    struct stat info = {};
    if (fstatat(folder.fd.get(), name.c_str(), &info, AT_SYMLINK_NOFOLLOW) < 0) continue;
    // The fields of a fuse_dirent, which ends in a name of variable length.
    Append(std::array<uint64_t, 2>{info.st_ino, index + 1});
    Append(std::array<uint32_t, 2>{static_cast<uint32_t>(name.size()), info.st_mode >> 12});
    reply_.append(name).resize(next);
  }
  return 0;
}

int FileServer::DescribeFileSystem(uint64_t node) {
  const ResolvedPath place = exports_.Find(node, Need::kLook);
  const UniqueFd fd(
      openat(place.folder.get(), place.name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct statvfs info = {};
  if (const int error = Check(fstatvfs(fd.get(), &info))) return error;
  return Append(fuse_kstatfs{.blocks = info.f_blocks,
                             .bfree = info.f_bfree,
                             .bavail = info.f_bavail,
                             .bsize = static_cast<uint32_t>(info.f_bsize),
                             .namelen = NAME_MAX,
                             .frsize = static_cast<uint32_t>(info.f_frsize)});
}

void FileServer::ForgetMany(Request& request) {
  request.Take<fuse_batch_forget_in>();
  while (!request.empty()) {
    const auto one = request.Take<fuse_forget_one>();
    exports_.Forget(one.nodeid, one.nlookup);
  }
}

int FileServer::Keep(Handle handle) {
  handles_[next_handle_] = std::move(handle);
  return Append(fuse_open_out{.fh = next_handle_++});
}

int FileServer::FdOf(uint64_t handle) const {
  const auto found = handles_.find(handle);
  if (found != handles_.end()) return found->second.fd.get();
  errno = EBADF;
  return -1;
}

template <typename Part>
int FileServer::Append(const Part& part) {
  reply_.append(reinterpret_cast<const char*>(&part), sizeof part);
  return 0;
}

}  // namespace sandy::vm

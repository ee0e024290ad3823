#include "sandyd/output_copies/copies.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/folder_size.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/base/tree.h"
#include "sandyd/output_copies/owner_change.h"

namespace sandy {
namespace {

constexpr uint64_t kCopiesForEachUser = 4;
constexpr uint64_t kBytesForEachEntry = 4 * kKiB;

v1::CopyEntry EntryOf(const std::string& path, const struct stat& info, const CopyStamps& stamps) {
  v1::CopyEntry entry;
  entry.set_path(path);
  entry.set_kind(S_ISDIR(info.st_mode) ? v1::CopyEntry::FOLDER : v1::CopyEntry::FILE);
  if (!S_ISDIR(info.st_mode)) entry.set_size(info.st_size);
  entry.set_stamp(stamps.Of(info));
  return entry;
}

v1::CopyEntry EntryAt(int parent, const std::string& path, const CopyStamps& stamps) {
  struct stat info = {};
  const bool found = fstatat(parent, BaseName(path).c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0;
  return found ? EntryOf(path, info, stamps) : v1::CopyEntry();
}

// File timestamps come from a clock that ticks every few milliseconds. This waits for the tick
// after `time`, so that any later change to the file gives it a new stamp.
void AwaitTickAfter(absl::Time time) {
  const absl::Time latest = After(absl::Milliseconds(50));
  timespec now = {};
  while (clock_gettime(CLOCK_REALTIME_COARSE, &now) == 0 && absl::TimeFromTimespec(now) <= time &&
         absl::Now() < latest) {
    absl::SleepFor(absl::Milliseconds(1));
  }
}

// Gives a new entry to the owner of the copy `files`, which may be a run that is under way.
absl::Status MatchOwner(int files, int entry) {
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(files, &info), "fstat"));
  return Sys(fchownat(entry, "", info.st_uid, info.st_gid, AT_EMPTY_PATH), "chown");
}

// The file has no name until it is whole, so a crash leaves nothing.
absl::StatusOr<UniqueFd> Receive(const OutputCopies& copies, const std::string& home, uint64_t size,
                                 const std::function<bool(std::string&)>& next) {
  ASSIGN_OR_RETURN(UniqueFd file, Open(home, O_TMPFILE | O_WRONLY, 0644));
  uint64_t received = 0;
  for (std::string part; next(part) && (received += part.size()) <= size;) {
    RETURN_IF_ERROR(copies.CheckRoom(part.size()));  // Other users are writing too.
    RETURN_IF_ERROR(WriteAll(file.get(), part));
  }
  if (received == size) return file;
  return absl::InvalidArgumentError("the file's content does not match its size");
}

absl::Status Place(int content, const std::string& home, int parent, const std::string& name) {
  const std::string draft = home + "/draft";
  unlink(draft.c_str());
  RETURN_IF_ERROR(Sys(linkat(content, "", AT_FDCWD, draft.c_str(), AT_EMPTY_PATH), "link"));
  return Sys(renameat(AT_FDCWD, draft.c_str(), parent, name.c_str()), "rename");
}

}  // namespace

absl::StatusOr<v1::CopyListing> OutputCopies::List(const Key& key) {
  const std::string home = HomeOf(key.owner.uid(), key.session_id);
  Usage& usage = UsageOf(key.owner.uid());
  const absl::MutexLock lock(&usage.mutex);
  if (access((home + "/id").c_str(), F_OK) < 0) {
    ASSIGN_OR_RETURN(const UniqueFd root, Open(folder_, O_PATH | O_DIRECTORY));
    RETURN_IF_ERROR(
        MakeDirectories(root.get(), home.substr(folder_.size() + 1) + "/files", 0700).status());
    RETURN_IF_ERROR(ReplaceFile(home + "/id", RandomHex(16), 0600));
  }
  ASSIGN_OR_RETURN(const UniqueFd files, OpenFiles(key));
  v1::CopyListing listing;
  // The id includes the boot id because files are not synced. After a host crash, the client must
  // not mistake lost files for ones that a script deleted.
  ASSIGN_OR_RETURN(const std::string boot, ReadFile("/proc/sys/kernel/random/boot_id", 1 * kKiB));
  ASSIGN_OR_RETURN(const std::string id, ReadFile(home + "/id", 1 * kKiB));
  listing.set_id(Sha256Hex(id + boot));
  const Tree tree = ListTree(files.get(), key.MaxBytes());
  for (const auto& [path, info] : tree.entries) {
    *listing.add_entries() = EntryOf(path, info, usage.stamps);
  }
  listing.set_omission(tree.omission);
  return listing;
}

absl::Status OutputCopies::Read(const Key& key, const std::string& path,
                                const std::function<bool(const v1::CopyPart&)>& send) {
  RETURN_IF_ERROR(CheckCopyPath(path));
  ASSIGN_OR_RETURN(const UniqueFd files, OpenFiles(key));
  ASSIGN_OR_RETURN(const UniqueFd file, OpenWithoutLinks(files.get(), path, O_RDONLY | O_NONBLOCK));
  struct stat info = {};
  Usage& usage = UsageOf(key.owner.uid());
  absl::ReleasableMutexLock lock(&usage.mutex);
  RETURN_IF_ERROR(Sys(fstat(file.get(), &info), "fstat"));
  v1::CopyEntry entry = EntryOf(path, info, usage.stamps);
  lock.Release();
  if (!S_ISREG(info.st_mode) || static_cast<uint64_t>(info.st_size) > key.MaxBytes()) {
    return absl::InvalidArgumentError(Quote(path) + " is no regular file within limits.output_mb");
  }
  AwaitTickAfter(absl::TimeFromTimespec(info.st_ctim));

  v1::CopyPart part;
  std::string& content = *part.mutable_content();
  for (size_t left = info.st_size; left > 0; left -= content.size()) {
    content.resize(std::min(left, kCopyPartBytes));
    const ssize_t count = read(file.get(), content.data(), content.size());
    RETURN_IF_ERROR(Sys(count, "read"));
    if (count == 0) break;
    content.resize(count);
    if (!send(part)) return absl::CancelledError("the caller left");
  }
  part.clear_content();
  *part.mutable_entry() = std::move(entry);
  send(part);
  return absl::OkStatus();
}

absl::StatusOr<v1::CopyEntry> OutputCopies::Write(const Key& key, const v1::CopyEntry& entry,
                                                  const std::function<bool(std::string&)>& next) {
  RETURN_IF_ERROR(CheckCopyPath(entry.path()));
  ASSIGN_OR_RETURN(const UniqueFd files, OpenFiles(key));
  if (entry.kind() == v1::CopyEntry::ABSENT) return Replace(key, files.get(), entry, -1);
  if (entry.size() > key.MaxBytes()) {
    return absl::OutOfRangeError(absl::StrCat(Quote(entry.path()), " is over ",
                                              key.MaxBytes() / kMiB,
                                              " MB, the grant's limits.output_mb"));
  }
  const uint64_t bytes = entry.size() + kBytesForEachEntry;
  RETURN_IF_ERROR(Reserve(key, bytes, /*measure=*/false));
  const absl::Cleanup arrived = [&] {
    Usage& usage = UsageOf(key.owner.uid());
    const absl::MutexLock lock(&usage.mutex);
    usage.arriving -= bytes;
    if (usage.stored) *usage.stored += bytes;
  };
  if (entry.kind() == v1::CopyEntry::FOLDER) return Replace(key, files.get(), entry, -1);
  ASSIGN_OR_RETURN(const UniqueFd content,
                   Receive(*this, HomeOf(key.owner.uid(), key.session_id), entry.size(), next));
  return Replace(key, files.get(), entry, content.get());
}

absl::StatusOr<v1::CopyEntry> OutputCopies::Replace(const Key& key, int files,
                                                    const v1::CopyEntry& entry, int content) {
  const std::string& path = entry.path();
  const std::string name = BaseName(path);
  Usage& usage = UsageOf(key.owner.uid());
  const absl::MutexLock lock(&usage.mutex);
  if (content >= 0) RETURN_IF_ERROR(MatchOwner(files, content));
  const absl::StatusOr<UniqueFd> parent =
      OpenWithoutLinks(files, "./" + DirName(path), O_PATH | O_DIRECTORY);
  absl::Status done = parent.status();
  if (done.ok() && EntryAt(parent->get(), path, usage.stamps).stamp() != entry.stamp()) {
    done = absl::AbortedError("a run has changed it");
  } else if (done.ok() && entry.kind() == v1::CopyEntry::ABSENT) {
    const int flags = entry.stamp() == "folder" ? AT_REMOVEDIR : 0;
    done = Sys(unlinkat(parent->get(), name.c_str(), flags), "remove");
  } else if (done.ok() && entry.kind() == v1::CopyEntry::FOLDER) {
    const absl::StatusOr<UniqueFd> made = MakeDirectories(parent->get(), name, 0755);
    done = made.ok() ? MatchOwner(files, made->get()) : made.status();
  } else if (done.ok()) {
    done = Place(content, HomeOf(key.owner.uid(), key.session_id), parent->get(), name);
  }
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kAborted, Annotate(done, Quote(path))));
  return EntryAt(parent->get(), path, usage.stamps);
}

absl::StatusOr<UserFolder> OutputCopies::ForRun(const Key& key) {
  RETURN_IF_ERROR(OpenFiles(key).status());
  RETURN_IF_ERROR(Reserve(key, 0, /*measure=*/true));
  UserFolder copy = {.owner = key.owner, .is_copy = true};
  copy.folder.set_path(HomeOf(key.owner.uid(), key.session_id) + "/files");
  return copy;
}

absl::Status OutputCopies::GiveToSandbox(const UserFolder& copy, uid_t sandbox) {
  ASSIGN_OR_RETURN(const UniqueFd files, Open(copy.folder.path(), O_PATH | O_DIRECTORY));
  Usage& usage = UsageOf(copy.owner.uid());
  const absl::MutexLock lock(&usage.mutex);
  const absl::Status changed = ChangeOwnerOfTree(
      files.get(), sandbox, std::bind_front(&CopyStamps::NoteOwnerChange, &usage.stamps));
  AwaitTickAfter(absl::Now());
  return Annotate(changed, "cannot give the copy of the output folder to the sandbox");
}

absl::Status OutputCopies::ProbeInTurn(uid_t owner, const std::function<absl::Status()>& probe) {
  const auto is_free = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return !probing_.contains(owner);
  };
  absl::ReleasableMutexLock lock(&mutex_);
  if (!probe_ended_.WaitFor(&mutex_, absl::Minutes(5), is_free)) {
    return absl::AbortedError(
        "sandyd is still waiting for the file system of another of your output folders; check that "
        "it answers, and try again");
  }
  probing_.insert(owner);
  lock.Release();
  const absl::Cleanup leave = [&] {
    const absl::MutexLock leave_lock(&mutex_);
    probing_.erase(owner);
    probe_ended_.SignalAll();
  };
  return probe();
}

absl::Status OutputCopies::CheckRoom(uint64_t bytes) const {
  return disk_.CheckRoom(DiskReserve::Use::kBulk, bytes);
}

absl::Status OutputCopies::Delete(uid_t owner, int64_t session_id) {
  const std::string home = HomeOf(owner, session_id);
  const absl::MutexLock lock(&UsageOf(owner).mutex);
  const absl::StatusOr<UniqueFd> folder = Open(home, O_PATH | O_DIRECTORY);
  if (absl::IsNotFound(folder.status())) return absl::OkStatus();
  RETURN_IF_ERROR(folder.ok() ? EmptyFolder(folder->get()) : folder.status());
  return Sys(rmdir(home.c_str()), "rmdir");
}

std::string OutputCopies::HomeOf(uid_t owner, int64_t session_id) const {
  return absl::StrCat(folder_, "/", owner, "/", session_id);
}

absl::StatusOr<UniqueFd> OutputCopies::OpenFiles(const Key& key) const {
  absl::StatusOr<UniqueFd> files =
      Open(HomeOf(key.owner.uid(), key.session_id) + "/files", O_PATH | O_DIRECTORY);
  if (!absl::IsNotFound(files.status())) return files;
  return absl::NotFoundError("the session has no copy of its output folder; ListCopy makes one");
}

OutputCopies::Usage& OutputCopies::UsageOf(uid_t owner) {
  const absl::MutexLock lock(&mutex_);
  return usage_[owner];
}

absl::Status OutputCopies::Reserve(const Key& key, uint64_t bytes, bool measure) {
  const uint64_t most = kCopiesForEachUser * key.MaxBytes();
  Usage& usage = UsageOf(key.owner.uid());
  const absl::MutexLock lock(&usage.mutex);
  const auto fits = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(usage.mutex) {
    return *usage.stored + usage.arriving + bytes <= most;
  };
  if (measure || !usage.stored || !fits()) {
    usage.stored = FolderBytes(absl::StrCat(folder_, "/", key.owner.uid()), /*unknown_bytes=*/most);
  }
  if (!fits()) {
    return absl::ResourceExhaustedError(absl::StrCat(
        "sandyd's copies of your output folders would pass ", most / kMiB,
        " MB, four times the grant's limits.output_mb; free one with `sandyctl session collect`"));
  }
  RETURN_IF_ERROR(CheckRoom(usage.arriving + bytes));
  usage.arriving += bytes;
  if (measure) usage.stored.reset();  // A run is about to add to it.
  return absl::OkStatus();
}

}  // namespace sandy

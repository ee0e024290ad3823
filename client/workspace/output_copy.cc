#include "client/workspace/output_copy.h"

#include <sys/file.h>

#include <limits>
#include <optional>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/base/tree.h"

namespace sandy::client {
namespace {

constexpr const char* kNote = ".copy.json";
constexpr const char* kLock = ".copy.lock";
constexpr const char* kDraft = ".copy.draft";
constexpr const char* kFolder = "folder";    // A folder's stamp, on both sides.
constexpr const char* kUnknown = "unknown";  // stat failed, so the entry may still exist.
constexpr size_t kMaxWarnings = 10;

// Inode numbers and ctimes are not steady on every network or FUSE file system.
std::string StampOf(const struct stat& info) {
  if (S_ISDIR(info.st_mode)) return kFolder;
  return absl::StrCat(info.st_mode & S_IFMT, ":", info.st_size, ":", info.st_mtim.tv_sec, ".",
                      info.st_mtim.tv_nsec);
}

// Empty at the end, or after a failure.
std::string ReadPart(int fd) {
  std::string part(kCopyPartBytes, '\0');
  part.resize(std::max<ssize_t>(read(fd, part.data(), part.size()), 0));
  return part;
}

// Nothing, unless it is a regular file that can be read whole.
std::optional<std::string> HashOf(int folder, const std::string& path) {
  const absl::StatusOr<UniqueFd> file = OpenWithoutLinks(folder, path, O_RDONLY | O_NONBLOCK);
  struct stat info = {};
  if (!file.ok() || fstat(file->get(), &info) < 0 || !S_ISREG(info.st_mode)) return std::nullopt;
  Sha256 hash;
  off_t size = 0;
  for (std::string part; !(part = ReadPart(file->get())).empty(); size += std::ssize(part)) {
    hash.Update(part);
  }
  return size == info.st_size ? std::optional(hash.FinishHex()) : std::nullopt;
}

}  // namespace

bool OutputCopy::IsInUse(const SessionFolder& folder) {
  return faccessat(folder.fd(), kLock, F_OK, 0) == 0;
}

absl::StatusOr<OutputCopy> OutputCopy::Open(const Daemon& daemon, const Session& session) {
  ASSIGN_OR_RETURN(UniqueFd lock,
                   OpenWithoutLinks(session.folder.fd(), kLock, O_RDWR | O_CREAT, 0600));
  RETURN_IF_ERROR(Sys(TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX)), "lock the session's folder"));
  ASSIGN_OR_RETURN(UniqueFd output, session.folder.OpenOutput());
  OutputCopy copy(daemon, session, std::move(lock), std::move(output));
  copy.Load();
  return copy;
}

// With no usable note, nothing is removed on either side, and files are compared by content.
void OutputCopy::Load() {
  const absl::StatusOr<UniqueFd> file = OpenWithoutLinks(session_.folder.fd(), kNote, O_RDONLY);
  try {
    const nlohmann::json note =
        nlohmann::json::parse(file.ok() ? ReadAll(file->get(), 64 * kMiB).value_or("") : "");
    for (const auto& [path, stamps] : note.at("entries").items()) {
      if (CheckCopyPath(path).ok()) agreed_[path] = {stamps.at(0), stamps.at(1), stamps.at(2)};
    }
    id_ = note.at("id");
  } catch (const nlohmann::json::exception&) {
    agreed_.clear();
  }
}

absl::Status OutputCopy::Save() const {
  nlohmann::json note = {{"id", id_}, {"entries", nlohmann::json::object()}};
  for (const auto& [path, stamps] : agreed_) {
    note["entries"][path] = nlohmann::json::array({stamps.local, stamps.remote, stamps.hash});
  }
  return session_.folder.WriteNote(kNote, note.dump());
}

// Empty if nothing is there.
std::string OutputCopy::LocalStamp(const std::string& path) const {
  const absl::StatusOr<UniqueFd> parent =
      OpenWithoutLinks(output_.get(), "./" + DirName(path), O_PATH | O_DIRECTORY);
  if (!parent.ok()) {
    const std::string above = DirName(path).empty() ? kUnknown : LocalStamp(DirName(path));
    return above == kFolder || above == kUnknown ? kUnknown : "";
  }
  struct stat info = {};
  if (fstatat(parent->get(), BaseName(path).c_str(), &info, AT_SYMLINK_NOFOLLOW) == 0) {
    return StampOf(info);
  }
  return errno == ENOENT ? "" : kUnknown;
}

absl::Status OutputCopy::Pull() {
  ASSIGN_OR_RETURN(const v1::CopyListing listing, daemon_.ListCopy(session_.record.name()));
  if (std::exchange(id_, listing.id()) != listing.id()) agreed_.clear();
  if (!listing.omission().empty()) Warn("not all output was copied back: " + listing.omission());
  RemoveWhatIsGone(listing);
  absl::Status fetched;
  for (const v1::CopyEntry& entry : listing.entries()) {
    const auto known = agreed_.find(entry.path());
    if (known != agreed_.end() && known->second.remote == entry.stamp()) continue;
    fetched = Fetch(entry);
    if (absl::IsUnavailable(fetched)) break;
    if (!fetched.ok()) Warn(Message(Annotate(fetched, "cannot fetch " + Quote(entry.path()))));
  }
  RETURN_IF_ERROR(Save());
  return absl::IsUnavailable(fetched) ? fetched : absl::OkStatus();
}

// Removes local entries that are gone from the copy. Keeps a file that the user has changed since,
// and a folder that is not empty.
void OutputCopy::RemoveWhatIsGone(const v1::CopyListing& listing) {
  std::map<std::string, bool> is_folder;
  for (const v1::CopyEntry& entry : listing.entries()) {
    is_folder[entry.path()] = entry.kind() == v1::CopyEntry::FOLDER;
  }
  const std::map<std::string, Stamps> before = agreed_;
  for (auto next = before.rbegin(); next != before.rend(); ++next) {
    const auto& [path, stamps] = *next;
    const bool was_folder = stamps.remote == kFolder;
    const auto now = is_folder.find(path);
    if (now == is_folder.end() ? !listing.omission().empty() : now->second == was_folder) continue;
    agreed_.erase(path);
    if (!was_folder && HashOf(output_.get(), path) != stamps.hash) continue;
    if (const auto parent = OpenWithoutLinks(output_.get(), "./" + DirName(path), O_PATH);
        parent.ok()) {
      unlinkat(parent->get(), BaseName(path).c_str(), was_folder ? AT_REMOVEDIR : 0);
    }
  }
}

absl::Status OutputCopy::FetchFolder(const std::string& path) {
  ASSIGN_OR_RETURN(const UniqueFd parent, MakeDirectories(output_.get(), DirName(path), 0755));
  const std::string local = LocalStamp(path);
  if (!local.empty() && local != kFolder) RETURN_IF_ERROR(SetAside(parent.get(), path));
  RETURN_IF_ERROR(MakeDirectories(parent.get(), BaseName(path), 0755).status());
  agreed_[path] = {kFolder, kFolder};
  return absl::OkStatus();
}

absl::Status OutputCopy::Fetch(const v1::CopyEntry& entry) {
  const std::string& path = entry.path();
  RETURN_IF_ERROR(CheckCopyPath(path));
  if (entry.kind() == v1::CopyEntry::FOLDER) return FetchFolder(path);
  const int home = session_.folder.fd();
  const absl::Cleanup drop_draft = [home] { unlinkat(home, kDraft, 0); };
  ASSIGN_OR_RETURN(const std::string remote, Download(path));
  const std::string theirs = HashOf(home, kDraft).value_or(kUnknown);
  // Only the stamp has changed, as after a restart of sandyd. Any change of the user's stands.
  if (theirs != kUnknown && agreed_.contains(path) && theirs == agreed_[path].hash) {
    agreed_[path].remote = remote;
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const UniqueFd parent, MakeDirectories(output_.get(), DirName(path), 0755));
  const std::optional<std::string> ours = HashOf(output_.get(), path);
  const bool unchanged = agreed_.contains(path) && ours == agreed_[path].hash;
  if (!unchanged && ours != theirs && !LocalStamp(path).empty()) {
    RETURN_IF_ERROR(SetAside(parent.get(), path));
  }
  RETURN_IF_ERROR(Sys(renameat(home, kDraft, parent.get(), BaseName(path).c_str()), "rename"));
  agreed_[path] = {LocalStamp(path), remote, theirs};
  return absl::OkStatus();
}

// Downloads into the kDraft file, and returns the stamp of the downloaded version.
absl::StatusOr<std::string> OutputCopy::Download(const std::string& path) const {
  ASSIGN_OR_RETURN(const UniqueFd draft, OpenWithoutLinks(session_.folder.fd(), kDraft,
                                                          O_WRONLY | O_CREAT | O_TRUNC, 0644));
  v1::CopyPath request;
  request.set_session(session_.record.name());
  request.set_path(path);
  absl::Status written;
  std::string stamp;
  RETURN_IF_ERROR(daemon_.ReadCopy(request, [&](const v1::CopyPart& part) {
    if (written.ok()) written = WriteAll(draft.get(), part.content());
    stamp = part.entry().stamp();
  }));
  RETURN_IF_ERROR(written);
  // A network file system may report a full disk only now.
  RETURN_IF_ERROR(Sys(close(dup(draft.get())), "write"));
  return stamp;
}

absl::Status OutputCopy::SetAside(int parent, const std::string& path) {
  constexpr size_t kMaxStemBytes = 200;
  const std::string name = BaseName(path);
  const std::string aside = absl::StrCat(Utf8Prefix(name, kMaxStemBytes), ".yours-", RandomHex(4));
  RETURN_IF_ERROR(Sys(renameat(parent, name.c_str(), parent, aside.c_str()), "rename"));
  Warn(absl::StrCat("both you and a run changed ", Quote(path), "; yours is now ", Quote(aside)));
  return absl::OkStatus();
}

absl::Status OutputCopy::Push() {
  absl::Status pushed = PushChanges();
  pushed.Update(Save());
  return pushed;
}

absl::Status OutputCopy::PushChanges() {
  const Tree tree = ListTree(output_.get(), std::numeric_limits<uint64_t>::max());
  if (!tree.omission.empty()) Warn("the script will not see all of output/: " + tree.omission);
  std::map<std::string, Stamps> gone;
  for (const auto& [path, stamps] : agreed_) {
    const auto listed = tree.entries.find(path);
    const std::string now =
        listed == tree.entries.end() ? LocalStamp(path) : StampOf(listed->second);
    const bool same_kind =
        listed != tree.entries.end() && (now == kFolder) == (stamps.local == kFolder);
    if (!same_kind && now != stamps.local && now != kUnknown) gone[path] = stamps;
  }
  RETURN_IF_ERROR(RemoveRemote(gone));
  for (const auto& [path, info] : tree.entries) {
    const std::string stamp = StampOf(info);
    if (agreed_.contains(path) && agreed_[path].local == stamp) continue;
    RETURN_IF_ERROR(WarnIfAborted(Send(path, stamp)));
  }
  return absl::OkStatus();
}

absl::Status OutputCopy::Send(const std::string& path, const std::string& local_stamp) {
  v1::CopyEntry entry;
  entry.set_path(path);
  entry.set_kind(local_stamp == kFolder ? v1::CopyEntry::FOLDER : v1::CopyEntry::FILE);
  if (agreed_.contains(path)) entry.set_stamp(agreed_[path].remote);
  absl::StatusOr<UniqueFd> file = UniqueFd();
  if (entry.kind() == v1::CopyEntry::FILE) {
    file = OpenWithoutLinks(output_.get(), path, O_RDONLY | O_NONBLOCK);
    RETURN_IF_ERROR(WithCode(absl::StatusCode::kAborted, file.status()));
    struct stat info = {};
    RETURN_IF_ERROR(Sys(fstat(file->get(), &info), "fstat"));
    entry.set_size(info.st_size);
  }
  const std::string hash = HashOf(output_.get(), path).value_or(kUnknown);
  ASSIGN_OR_RETURN(const v1::CopyEntry written, Write(entry, file->get()));
  agreed_[path] = {local_stamp, written.stamp(), hash};
  return absl::OkStatus();
}

absl::StatusOr<v1::CopyEntry> OutputCopy::Write(const v1::CopyEntry& entry, int content) const {
  bool begun = false;
  uint64_t left = entry.size();
  return daemon_.WriteCopy([&](v1::CopyPart& part) {
    if (!std::exchange(begun, true)) {
      part.set_session(session_.record.name());
      *part.mutable_entry() = entry;
      return true;
    }
    if (left > 0) part.set_content(ReadPart(content).substr(0, left));
    left -= part.content().size();
    return !part.content().empty();
  });
}

// Removes the entries from the note first. Otherwise, after a crash, these removals would look like
// a script's, and the local files would be deleted too.
absl::Status OutputCopy::RemoveRemote(const std::map<std::string, Stamps>& entries) {
  if (entries.empty()) return absl::OkStatus();
  for (const auto& [path, stamps] : entries) agreed_.erase(path);
  RETURN_IF_ERROR(Save());
  for (auto next = entries.rbegin(); next != entries.rend(); ++next) {
    v1::CopyEntry entry;
    entry.set_path(next->first);
    entry.set_stamp(next->second.remote);
    RETURN_IF_ERROR(WarnIfAborted(Write(entry, -1).status()));
  }
  return absl::OkStatus();
}

absl::Status OutputCopy::Release() { return RemoveRemote(std::exchange(agreed_, {})); }

// ABORTED concerns one entry, which a run or the user is changing just now.
absl::Status OutputCopy::WarnIfAborted(const absl::Status& status) {
  if (!absl::IsAborted(status)) return status;
  Warn("sandyd's copy of output/ was not updated: " + Message(status));
  return absl::OkStatus();
}

void OutputCopy::Warn(std::string warning) {
  if (warnings_.size() < kMaxWarnings) warnings_.push_back(std::move(warning));
}

}  // namespace sandy::client

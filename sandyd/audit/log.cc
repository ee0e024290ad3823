#include "sandyd/audit/log.h"

#include <sys/stat.h>

#include <algorithm>
#include <sstream>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/time.h"
#include "sandyd/audit/envelope.h"
#include "sandyd/audit/index.h"

namespace sandy::audit {
namespace {

constexpr const char* kHeadName = "/audit.head";

int64_t HourOf(absl::Time time) { return absl::ToUnixSeconds(time) / 3600; }

absl::StatusOr<Head> ReadSavedHead(const std::string& path) {
  const absl::StatusOr<std::string> text = ReadFile(path, 1 * kKiB);
  Head head;
  if (absl::IsNotFound(text.status())) return head;
  RETURN_IF_ERROR(text.status());
  if (std::istringstream fields(*text); !(fields >> head.seq >> head.hash)) {
    return absl::DataLossError(path + " is damaged; move it aside to start again from the log");
  }
  return head;
}

// Whether the last line has no newline, as after a power cut in mid-record.
absl::StatusOr<bool> EndsInMidLine(int file, off_t size) {
  char last = '\n';
  if (size > 0) RETURN_IF_ERROR(Sys(pread(file, &last, 1, size - 1), "read the audit log"));
  return last != '\n';
}

absl::Status SyncFolder(const std::string& path) {
  ASSIGN_OR_RETURN(const UniqueFd folder, sandy::Open(path, O_RDONLY | O_DIRECTORY));
  return Sys(fsync(folder.get()), path);
}

// Leaves `live` as it was if it fails. After a crash half way, the next start makes the new file.
absl::StatusOr<UniqueFd> StartNewFile(const std::string& live, const std::string& rotated) {
  RETURN_IF_ERROR(
      Sys(renameat2(AT_FDCWD, live.c_str(), AT_FDCWD, rotated.c_str(), RENAME_NOREPLACE), rotated));
  absl::StatusOr<UniqueFd> file = sandy::Open(live, O_RDWR | O_CREAT | O_EXCL | O_APPEND, 0600);
  absl::Status made = file.status();
  if (made.ok()) made = SyncFolder(DirName(rotated));
  if (made.ok()) made = SyncFolder(DirName(live));
  if (made.ok()) return file;
  RETURN_IF_ERROR(Sys(rename(rotated.c_str(), live.c_str()), "undo the rotation"));
  return made;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Log>> Log::Open(const std::string& folder) {
  const std::string path = LivePath(folder);
  ASSIGN_OR_RETURN(UniqueFd file, sandy::Open(path, O_RDWR | O_CREAT | O_APPEND, 0600));
  off_t size = lseek(file.get(), 0, SEEK_END);
  RETURN_IF_ERROR(Sys(size, path));
  // Keep a partial record as a line of its own, because its action may already have been carried
  // out. If the disk has no room for the newline, the next write adds it.
  ASSIGN_OR_RETURN(bool in_mid_line, EndsInMidLine(file.get(), size));
  if (in_mid_line && WriteAll(file.get(), "\n").ok()) {
    in_mid_line = false;
    ++size;
  }
  ASSIGN_OR_RETURN(std::set<uint64_t> rotated, ListRotated(folder));
  ASSIGN_OR_RETURN(Head last, LastHeadOf(file.get()));
  if (last.seq == 0 && !rotated.empty()) {
    ASSIGN_OR_RETURN(const UniqueFd newest,
                     sandy::Open(RotatedPath(folder, *rotated.rbegin()), O_RDONLY));
    ASSIGN_OR_RETURN(last, LastHeadOf(newest.get()));
  }
  // If the log ends before the saved head, continue the chain from that head, so that the gap stays
  // visible permanently.
  ASSIGN_OR_RETURN(const Head saved, ReadSavedHead(folder + kHeadName));
  auto log = std::make_unique<Log>(folder, std::move(rotated), std::move(file), size,
                                   last.seq > saved.seq ? last : saved);
  const absl::MutexLock lock(&log->mutex_);
  log->in_mid_line_ = in_mid_line;
  return log;
}

Log::Log(std::string folder, std::set<uint64_t> rotated, UniqueFd file, uint64_t size, Head head)
    : folder_(std::move(folder)),
      index_(std::make_shared<Index>(folder_ + "/audit.index")),
      rotated_(std::move(rotated)),
      file_(std::make_shared<UniqueFd>(std::move(file))),
      size_(size),
      head_(std::move(head)) {}

absl::StatusOr<uint64_t> Log::Append(const std::string& type, const Subject& subject,
                                     const Fields& data) {
  ASSIGN_OR_RETURN(const Link link, Write(type, subject, data));
  return link.head.seq;
}

absl::StatusOr<std::string> Log::AppendAndQuote(const std::string& type, const Subject& subject,
                                                const Fields& data) {
  ASSIGN_OR_RETURN(Link link, Write(type, subject, data));
  return std::move(link.line);
}

void Log::Defer(const std::string& type, const Fields& data) {
  const absl::MutexLock lock(&mutex_);
  deferred_.emplace_back(type, data);
}

absl::Status Log::WriteDeferred() {
  const absl::MutexLock lock(&mutex_);
  for (; !deferred_.empty(); deferred_.pop_front()) {
    RETURN_IF_ERROR(
        WriteRecord(deferred_.front().first, DaemonSubject(), deferred_.front().second).status());
  }
  return absl::OkStatus();
}

absl::StatusOr<Link> Log::Write(const std::string& type, const Subject& subject,
                                const Fields& data) {
  RETURN_IF_ERROR(WriteDeferred());
  const absl::MutexLock lock(&mutex_);
  return WriteRecord(type, subject, data);
}

absl::StatusOr<Link> Log::WriteRecord(const std::string& type, const Subject& subject,
                                      const Fields& data) {
  const absl::Time now = absl::Now();
  Link link = Extend(head_, now, type, subject, data);
  if (const absl::Status written = WriteWhole(link.line + '\n'); !written.ok()) {
    ++tally_.failed_writes;
    return absl::InternalError(absl::StrCat("cannot write the audit log (", written.message(),
                                            "), and Sandy does nothing unrecorded; an operator "
                                            "must check the disk of its state folder"));
  }
  head_ = link.head;
  Count(link.line, now);
  if (subject.sink) subject.sink->AddRecord(link.line);
  return link;
}

// Truncates the fragment that a failed write left, which must happen before the next append.
absl::Status Log::TruncateTornWrite() {
  if (torn_) RETURN_IF_ERROR(Sys(ftruncate(file_->get(), static_cast<off_t>(size_)), "truncate"));
  torn_ = false;
  return absl::OkStatus();
}

absl::Status Log::WriteWhole(const std::string& line) {
  RETURN_IF_ERROR(TruncateTornWrite());
  const std::string text = in_mid_line_ ? '\n' + line : line;
  absl::Status written = WriteAll(file_->get(), text);
  torn_ = !written.ok();
  TruncateTornWrite()
      .IgnoreError();  // Truncate now, or the next start would report the fragment as damage.
  if (!written.ok()) return written;
  size_ += text.size();
  in_mid_line_ = false;
  return written;
}

void Log::Count(const std::string& line, absl::Time now) {
  const Envelope record = Envelope::Read(line).value_or(Envelope{});
  ++tally_.records[std::string(record.type)][std::string(record.Outcome())];
  if (std::exchange(hour_, HourOf(now)) != HourOf(now)) bytes_this_hour_.clear();
  bytes_this_hour_[record.uid] += line.size() + 1;
}

absl::Status Log::Flush() const {
  absl::ReleasableMutexLock lock(&mutex_);
  const std::shared_ptr<const UniqueFd> file = file_;
  lock.Release();
  return Sys(fdatasync(file->get()), "sync the audit log");
}

absl::Status Log::Sync() {
  const uint64_t wanted = head().seq;
  const absl::MutexLock sync_lock(&sync_mutex_);
  // One sync serves all the threads that waited for it.
  if (synced_head().seq >= wanted) return absl::OkStatus();
  const Head reached = head();
  RETURN_IF_ERROR(Flush());
  RETURN_IF_ERROR(
      ReplaceFile(folder_ + kHeadName, absl::StrCat(reached.seq, " ", reached.hash, "\n"), 0600));
  const absl::MutexLock lock(&mutex_);
  synced_ = reached;
  return absl::OkStatus();
}

absl::StatusOr<std::string> Log::Rotate(uint64_t least_bytes) {
  const auto is_due = [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) {
    return size_ > 0 && size_ >= least_bytes && !in_mid_line_;
  };
  if (const absl::MutexLock lock(&mutex_); !is_due()) return "";
  // Flush most of the file without the lock, so that writers are not blocked.
  RETURN_IF_ERROR(Flush());
  const absl::MutexLock lock(&mutex_);
  if (!is_due()) return "";

  RETURN_IF_ERROR(TruncateTornWrite());
  RETURN_IF_ERROR(Sys(fdatasync(file_->get()), "sync the audit log"));
  std::string path = RotatedPath(folder_, head_.seq);
  ASSIGN_OR_RETURN(UniqueFd next, StartNewFile(LivePath(folder_), path));
  rotated_.insert(head_.seq);
  file_ = std::make_shared<UniqueFd>(std::move(next));
  size_ = 0;
  return path;
}

absl::Status Log::Expire(absl::Time time) {
  absl::ReleasableMutexLock lock(&mutex_);
  const std::set<uint64_t> rotated = rotated_;
  lock.Release();
  for (const uint64_t last_seq : rotated) {
    // A missing file stops expiry too, so that a later expiry record cannot hide its loss.
    const std::string path = RotatedPath(folder_, last_seq);
    ASSIGN_OR_RETURN(const UniqueFd file, sandy::Open(path, O_RDONLY));
    struct stat info = {};
    RETURN_IF_ERROR(Sys(fstat(file.get(), &info), path));
    if (absl::TimeFromTimespec(info.st_mtim) >= time) break;
    ASSIGN_OR_RETURN(const Head last, LastHeadOf(file.get()));
    const Fields fields = {{"through", static_cast<int64_t>(last.seq)}, {"lastHash", last.hash}};
    RETURN_IF_ERROR(Append(kExpiryType, DaemonSubject(), fields).status());
    RETURN_IF_ERROR(Sync());
    RETURN_IF_ERROR(Sys(unlink(path.c_str()), path));
    const absl::MutexLock forget(&mutex_);
    rotated_.erase(last_seq);
  }
  return absl::OkStatus();
}

// Reopens the file by name, so that if it was replaced, the replacement is what gets read.
absl::StatusOr<Snapshot> Log::Read() const {
  const absl::MutexLock lock(&mutex_);
  absl::StatusOr<UniqueFd> live = sandy::Open(LivePath(folder_), O_RDONLY);
  struct stat info = {};
  if (absl::IsNotFound(live.status())) {
    live = UniqueFd();
  } else {
    RETURN_IF_ERROR(live.ok() ? Sys(fstat(live->get(), &info), "fstat") : live.status());
  }
  const uint64_t size = torn_ ? std::min<uint64_t>(size_, info.st_size) : info.st_size;
  return Snapshot(folder_, {rotated_.begin(), rotated_.end()}, *std::move(live), size, head_,
                  *index_);
}

absl::StatusOr<bool> Log::UpdateIndex() {
  const uint64_t seq = head().seq;
  if (indexed_seq_.exchange(seq) == seq) return false;
  const absl::StatusOr<Snapshot> log = Read();
  absl::StatusOr<bool> has_more =
      log.ok() ? index_->Update(*log, /*most_bytes=*/32 * kMiB) : log.status();
  if (has_more.value_or(true)) indexed_seq_ = 0;
  return has_more;
}

void Log::DiscardIndex() {
  index_->Discard();
  indexed_seq_ = 0;
}

Head Log::head() const {
  const absl::MutexLock lock(&mutex_);
  return head_;
}

Head Log::synced_head() const {
  const absl::MutexLock lock(&mutex_);
  return synced_;
}

uint64_t Log::BytesThisHour(uid_t user) const {
  const absl::MutexLock lock(&mutex_);
  const auto found = bytes_this_hour_.find(user);
  return hour_ == HourOf(absl::Now()) && found != bytes_this_hour_.end() ? found->second : 0;
}

Log::Tally Log::tally() const {
  const absl::MutexLock lock(&mutex_);
  return tally_;
}

}  // namespace sandy::audit

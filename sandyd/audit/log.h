#pragma once

#include <atomic>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>

#include <absl/synchronization/mutex.h>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "sandyd/audit/chain.h"
#include "sandyd/audit/files.h"
#include "sandyd/audit/record.h"

namespace sandy::audit {

// Writes the audit log. It also writes audit.head, which stores how far the log reached so that
// truncation can be detected. Thread-safe.
class Log {
 public:
  static absl::StatusOr<std::unique_ptr<Log>> Open(const std::string& folder);

  Log(std::string folder, std::set<uint64_t> rotated, UniqueFd file, uint64_t size, Head head);

  // Returns the record's seq. On success the record is in the file and survives a crash of the
  // daemon. On failure the caller must not carry out the action that it was recording.
  absl::StatusOr<uint64_t> Append(const std::string& type, const Subject& subject,
                                  const Fields& data = {});
  // The same, but gives the record as it is stored, without its newline.
  absl::StatusOr<std::string> AppendAndQuote(const std::string& type, const Subject& subject,
                                             const Fields& data);

  // Queues one of the daemon's own records, which may have to wait for disk space. It is written by
  // WriteDeferred, or else before the next record.
  void Defer(const std::string& type, const Fields& data);
  absl::Status WriteDeferred();

  // Makes all records so far survive a crash of the host.
  absl::Status Flush() const;

  // Flushes, and then saves the head, which is several times slower.
  absl::Status Sync();

  // Starts a new file if the current one is not empty and has at least `least_bytes`. Returns the
  // old file's new path, or an empty string if it did not rotate.
  absl::StatusOr<std::string> Rotate(uint64_t least_bytes);

  // Removes rotated files, oldest first, that were last written before `time`. Each is recorded.
  absl::Status Expire(absl::Time time);

  absl::StatusOr<Snapshot> Read() const;

  // Indexes some more of the log, so that searches for a session or a run can skip the rest. Gives
  // whether there is more to do. Call it from one thread.
  absl::StatusOr<bool> UpdateIndex();
  // Has UpdateIndex start afresh. Unlike the log, the index has no hashes to show a changed entry.
  void DiscardIndex();

  Head head() const;
  // The last head known to be on disk. No crash can roll the log back past it.
  Head synced_head() const;

  // The bytes that the user's records have added in the current clock hour.
  uint64_t BytesThisHour(uid_t user) const;

  // Counts since the log was opened.
  struct Tally {
    std::map<std::string, std::map<std::string, uint64_t>> records;  // By type, then outcome.
    uint64_t failed_writes = 0;
  };
  Tally tally() const;

 private:
  absl::StatusOr<Link> Write(const std::string& type, const Subject& subject, const Fields& data);
  absl::StatusOr<Link> WriteRecord(const std::string& type, const Subject& subject,
                                   const Fields& data) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status TruncateTornWrite() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status WriteWhole(const std::string& line) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Count(const std::string& line, absl::Time now) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string folder_;
  const std::shared_ptr<Index> index_;
  // The head's seq when the index last caught up with it, or zero.
  std::atomic<uint64_t> indexed_seq_ = 0;
  absl::Mutex sync_mutex_ ABSL_ACQUIRED_BEFORE(mutex_);
  mutable absl::Mutex mutex_;
  std::set<uint64_t> rotated_ ABSL_GUARDED_BY(mutex_);
  // Shared with whoever is flushing it.
  std::shared_ptr<const UniqueFd> file_ ABSL_GUARDED_BY(mutex_);
  uint64_t size_ ABSL_GUARDED_BY(mutex_);
  Head head_ ABSL_GUARDED_BY(mutex_);
  Head synced_ ABSL_GUARDED_BY(mutex_);
  bool torn_ ABSL_GUARDED_BY(mutex_) = false;
  bool in_mid_line_ ABSL_GUARDED_BY(mutex_) = false;
  std::deque<std::pair<std::string, Fields>> deferred_ ABSL_GUARDED_BY(mutex_);
  Tally tally_ ABSL_GUARDED_BY(mutex_);
  int64_t hour_ ABSL_GUARDED_BY(mutex_) = 0;
  std::map<uid_t, uint64_t> bytes_this_hour_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy::audit

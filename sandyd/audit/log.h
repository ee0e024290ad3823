#pragma once

#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "sandyd/audit/chain.h"
#include "sandyd/audit/files.h"
#include "sandyd/audit/record.h"

namespace sandy::audit {

// Writes the log, and audit.head beside it, which remembers how far the log reached so that a cut
// tail shows. Thread-safe.
class Log {
 public:
  static absl::StatusOr<std::unique_ptr<Log>> Open(const std::string& folder);

  Log(std::string folder, std::set<uint64_t> rotated, UniqueFd file, uint64_t size, Head head);

  // Gives the record's seq. On success it is in the file, and survives a crash of the daemon.
  // Whoever was about to act must not go on if this fails.
  absl::StatusOr<uint64_t> Append(const std::string& type, const Subject& subject,
                                  const Fields& data = {});
  // The same, but gives the record as it is stored, without its newline.
  absl::StatusOr<std::string> AppendAndQuote(const std::string& type, const Subject& subject,
                                             const Fields& data);

  // For a record of the daemon's own that may have to wait for room on the disk. It is written by
  // WriteDeferred, or else before the next record.
  void Defer(const std::string& type, const Fields& data);
  absl::Status WriteDeferred();

  // Makes all records so far survive a crash of the host.
  absl::Status Flush() const;

  // Flushes, and then saves the head, which is several times slower.
  absl::Status Sync();

  // Starts a new file if the present one has `least_bytes` and is not empty. Gives where the old
  // one went, or nothing.
  absl::StatusOr<std::string> Rotate(uint64_t least_bytes);

  // Removes rotated files, oldest first, that were last written before `time`. Each is recorded.
  absl::Status Expire(absl::Time time);

  absl::StatusOr<Snapshot> Read() const;

  Head head() const;
  // The last that is known to be on the disk, so that no crash can take the log back before it.
  Head synced_head() const;

  // What the user's records have added since the clock last struck an hour.
  uint64_t BytesThisHour(uid_t user) const;

  // Since the log was opened.
  struct Tally {
    std::map<std::string, std::map<std::string, uint64_t>> records;  // By type, then outcome.
    uint64_t failed_writes = 0;
  };
  Tally tally() const;

 private:
  absl::StatusOr<Link> Write(const std::string& type, const Subject& subject, const Fields& data);
  // These need `mutex_`.
  absl::StatusOr<Link> WriteRecord(const std::string& type, const Subject& subject,
                                   const Fields& data);
  absl::Status Mend();
  absl::Status WriteWhole(const std::string& line);
  void Count(const std::string& line, absl::Time now);

  const std::string folder_;
  std::mutex sync_mutex_;  // Taken before `mutex_`.
  mutable std::mutex mutex_;
  std::set<uint64_t> rotated_;
  std::shared_ptr<const UniqueFd> file_;  // Shared with whoever is flushing it.
  uint64_t size_;
  Head head_;
  Head synced_;
  bool torn_ = false;
  bool in_mid_line_ = false;
  std::deque<std::pair<std::string, Fields>> deferred_;
  Tally tally_;
  int64_t hour_ = 0;
  std::map<uid_t, uint64_t> bytes_this_hour_;
};

}  // namespace sandy::audit

#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include <absl/synchronization/mutex.h>

#include "sandyd/audit/files.h"
#include "sandyd/store/database.h"

namespace sandy::audit {

// Says which parts of the log's files hold the records of one session or run, so that a search need
// not read the rest. It is only a shortcut: what it does not cover is read in full, each use checks
// that a file starts and ends as it did, and it is made again if it is lost. Thread-safe.
class Index {
 public:
  explicit Index(std::string path) : path_(std::move(path)) {}

  // The parts of a file's first `bytes` that can hold a record whose session or run is `key`, as
  // that is stored. They are in order, and include every part that was damaged when it was indexed.
  std::vector<Span> Find(int file, uint64_t bytes, absl::string_view key);

  // Indexes about `most_bytes` more of the log, and forgets files that have gone. Gives whether
  // there is more to do. Call it from one thread.
  absl::StatusOr<bool> Update(const Snapshot& log, uint64_t most_bytes);

  // Removes the index, so that searches read the whole log until Update has made it again.
  void Discard();

 private:
  struct Block;

  absl::StatusOr<uint64_t> UpdateFile(int file, uint64_t bytes, bool is_complete,
                                      uint64_t most_bytes, std::set<int64_t>& ids);
  absl::Status UpdateFiles(const Snapshot& log, uint64_t& most_bytes);
  absl::Status Open(bool create) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // How much of the file is indexed. Zero if it no longer has the bytes that it had then.
  absl::StatusOr<uint64_t> Covered(int file, int64_t id) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::StatusOr<std::vector<Span>> Look(int file, uint64_t bytes, absl::string_view key)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status Add(int file, int64_t id, const std::vector<Block>& blocks)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  absl::Status ForgetAllBut(const std::set<int64_t>& ids) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Call after any failure. A damaged index is removed.
  void Close(const absl::Status& failure) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Remove() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const std::string path_;
  absl::Mutex mutex_;
  std::unique_ptr<Database> database_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy::audit

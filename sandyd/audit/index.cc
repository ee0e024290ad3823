#include "sandyd/audit/index.h"

#include <unistd.h>

#include <algorithm>

#include "lib/base/crypto.h"
#include "lib/base/limits.h"
#include "sandyd/audit/chain.h"

namespace sandy::audit {
namespace {

constexpr uint64_t kIndexBlockBytes = 64 * kKiB;
// Enough of a file's start for the first record's seq and time, and of a line's end for its hash.
constexpr uint64_t kMarkBytes = 128;
// The key of a block with a damaged line. Every search reads it, as the line may since have been
// restored from a backup.
constexpr absl::string_view kDamagedKey = "";

constexpr const char* kIndexSchema = R"sql(
  PRAGMA journal_mode = WAL;
  PRAGMA synchronous = NORMAL;
  PRAGMA cache_size = -512;
  CREATE TABLE IF NOT EXISTS files (
    id       INTEGER PRIMARY KEY,  -- A digest of its start, which a rotation does not change.
    bytes    INTEGER NOT NULL,     -- How much of it is indexed.
    end_mark INTEGER NOT NULL      -- A digest of the last of those bytes.
  ) STRICT;
  CREATE TABLE IF NOT EXISTS blocks (
    file  INTEGER NOT NULL,
    key   INTEGER NOT NULL,  -- A digest of a session or run that has a record in the block.
    start INTEGER NOT NULL,
    end   INTEGER NOT NULL,
    PRIMARY KEY (file, key, start)
  ) STRICT, WITHOUT ROWID;
)sql";

int64_t ShortDigest(absl::string_view text) {
  return std::stoll(Sha256Hex(text).substr(0, 15), nullptr, 16);
}

// A digest of the bytes just before `end`, or of as many of them as the file has.
absl::StatusOr<int64_t> MarkBefore(int file, uint64_t end) {
  std::string mark(std::min(end, kMarkBytes), '\0');
  const ssize_t count =
      pread(file, mark.data(), mark.size(), static_cast<off_t>(end - mark.size()));
  RETURN_IF_ERROR(Sys(count, "read the audit log"));
  return ShortDigest(mark.substr(0, count));
}

}  // namespace

struct Index::Block {
  Span span;
  std::set<std::string, std::less<>> keys;
};

std::vector<Span> Index::Find(int file, uint64_t bytes, absl::string_view key) {
  const absl::MutexLock lock(&mutex_);
  absl::StatusOr<std::vector<Span>> spans = Look(file, bytes, key);
  if (spans.ok()) return *std::move(spans);
  Close(spans.status());
  return {{0, bytes}};
}

absl::StatusOr<std::vector<Span>> Index::Look(int file, uint64_t bytes, absl::string_view key) {
  RETURN_IF_ERROR(Open(/*create=*/false));
  ASSIGN_OR_RETURN(const int64_t id, MarkBefore(file, kMarkBytes));
  ASSIGN_OR_RETURN(const uint64_t covered, Covered(file, id));
  std::vector<Span> spans;
  // The index may reach further than the caller's snapshot.
  const auto add = [&](uint64_t from, uint64_t to) {
    if (from >= bytes) return;
    // Neighbours are joined, because a restored line may lie across them.
    if (spans.empty() || spans.back().to < from) spans.push_back({from});
    spans.back().to = std::min(to, bytes);
  };
  RETURN_IF_ERROR(database_->Run(
      "SELECT start, end FROM blocks WHERE file = ? AND key IN (?, ?) AND end <= ? ORDER BY start",
      {id, ShortDigest(key), ShortDigest(kDamagedKey), static_cast<int64_t>(covered)},
      [&](const Database::Row& row) { add(row.Integer(0), row.Integer(1)); }));
  add(covered, bytes);
  return spans;
}

absl::StatusOr<bool> Index::Update(const Snapshot& log, uint64_t most_bytes) {
  absl::Status updated = UpdateFiles(log, most_bytes);
  if (updated.ok()) return most_bytes == 0;
  const absl::MutexLock lock(&mutex_);
  Close(updated);
  return updated;
}

void Index::Discard() {
  const absl::MutexLock lock(&mutex_);
  Remove();
}

absl::Status Index::UpdateFiles(const Snapshot& log, uint64_t& most_bytes) {
  std::set<int64_t> ids;
  RETURN_IF_ERROR(log.ForEachFile([&](int file, uint64_t bytes, bool is_complete) {
    ASSIGN_OR_RETURN(const uint64_t read, UpdateFile(file, bytes, is_complete, most_bytes, ids));
    most_bytes -= std::min(read, most_bytes);
    return absl::OkStatus();
  }));
  const absl::MutexLock lock(&mutex_);
  return database_ ? ForgetAllBut(ids) : absl::OkStatus();
}

// Gives how many bytes it read.
absl::StatusOr<uint64_t> Index::UpdateFile(int file, uint64_t bytes, bool is_complete,
                                           uint64_t most_bytes, std::set<int64_t>& ids) {
  const uint64_t least_bytes = is_complete ? 1 : kIndexBlockBytes;
  if (bytes < std::max(least_bytes, kMarkBytes)) return 0;
  ASSIGN_OR_RETURN(const int64_t id, MarkBefore(file, kMarkBytes));
  if (!ids.insert(id).second) return 0;  // Only a damaged file can start as another does.
  absl::ReleasableMutexLock lock(&mutex_);
  RETURN_IF_ERROR(Open(/*create=*/true));
  ASSIGN_OR_RETURN(const uint64_t covered, Covered(file, id));
  lock.Release();
  if (most_bytes == 0 || covered + least_bytes > bytes) return 0;

  std::vector<Block> blocks;
  uint64_t line_end = covered;
  const auto note = [&](absl::string_view line) {
    if (blocks.empty() || blocks.back().span.to - blocks.back().span.from >= kIndexBlockBytes) {
      blocks.push_back({{blocks.empty() ? covered : blocks.back().span.to}});
    }
    Block& block = blocks.back();
    block.span.to = line_end;
    const absl::StatusOr<Envelope> intact = ReadIntact(line);
    if (!intact.ok()) block.keys.emplace(kDamagedKey);
    const Envelope record = intact.value_or(Envelope{});
    for (const absl::string_view key : {record.session, record.run}) {
      if (!key.empty() && !block.keys.contains(key)) block.keys.emplace(key);
    }
    return line_end - covered < most_bytes;
  };
  RETURN_IF_ERROR(ReadForward(file, {covered, bytes}, note, &line_end).status());
  if (blocks.empty()) return 0;
  const absl::MutexLock write_lock(&mutex_);
  RETURN_IF_ERROR(Add(file, id, blocks));
  return line_end - covered;
}

absl::Status Index::Open(bool create) {
  if (database_) return absl::OkStatus();
  if (!create) RETURN_IF_ERROR(Sys(access(path_.c_str(), F_OK), path_));
  ASSIGN_OR_RETURN(database_, Database::Open(path_));
  return database_->Script(kIndexSchema);
}

absl::StatusOr<uint64_t> Index::Covered(int file, int64_t id) {
  uint64_t bytes = 0;
  int64_t saved_mark = 0;
  RETURN_IF_ERROR(database_->Run("SELECT bytes, end_mark FROM files WHERE id = ?", {id},
                                 [&](const Database::Row& row) {
                                   bytes = row.Integer(0);
                                   saved_mark = row.Integer(1);
                                 }));
  // A record's hash covers all records before it, so this notices a log from another backup too.
  ASSIGN_OR_RETURN(const int64_t mark, MarkBefore(file, bytes));
  return mark == saved_mark ? bytes : 0;
}

// After a failure, closing the database rolls the transaction back.
absl::Status Index::Add(int file, int64_t id, const std::vector<Block>& blocks) {
  RETURN_IF_ERROR(Open(/*create=*/true));
  const auto from = static_cast<int64_t>(blocks.front().span.from);
  // A search may have removed a damaged index while these were read.
  ASSIGN_OR_RETURN(const uint64_t covered, Covered(file, id));
  if (covered != blocks.front().span.from) return absl::OkStatus();
  ASSIGN_OR_RETURN(const int64_t mark, MarkBefore(file, blocks.back().span.to));
  absl::Status added = database_->Script("BEGIN");
  if (added.ok() && from == 0) added = database_->Run("DELETE FROM blocks WHERE file = ?", {id});
  for (const auto& [span, keys] : blocks) {
    for (const std::string& key : keys) {
      if (!added.ok()) break;
      added = database_->Run(
          "INSERT OR IGNORE INTO blocks VALUES (?, ?, ?, ?)",
          {id, ShortDigest(key), static_cast<int64_t>(span.from), static_cast<int64_t>(span.to)});
    }
  }
  if (added.ok()) {
    added = database_->Run("INSERT OR REPLACE INTO files VALUES (?, ?, ?)",
                           {id, static_cast<int64_t>(blocks.back().span.to), mark});
  }
  if (added.ok()) added = database_->Script("COMMIT");
  if (!added.ok()) Close(added);
  return added;
}

absl::Status Index::ForgetAllBut(const std::set<int64_t>& ids) {
  std::vector<int64_t> gone;
  RETURN_IF_ERROR(database_->Run("SELECT id FROM files", {}, [&](const Database::Row& row) {
    if (!ids.contains(row.Integer(0))) gone.push_back(row.Integer(0));
  }));
  for (const int64_t id : gone) {
    // In this order, so that no crash leaves a file listed without its blocks.
    RETURN_IF_ERROR(database_->Run("UPDATE files SET bytes = 0 WHERE id = ?", {id}));
    RETURN_IF_ERROR(database_->Run("DELETE FROM blocks WHERE file = ?", {id}));
    RETURN_IF_ERROR(database_->Run("DELETE FROM files WHERE id = ?", {id}));
  }
  return absl::OkStatus();
}

void Index::Close(const absl::Status& failure) {
  database_.reset();
  if (absl::IsDataLoss(failure)) Remove();
}

void Index::Remove() {
  database_.reset();
  for (const char* suffix : {"-wal", "-shm", ""}) unlink((path_ + suffix).c_str());
}

}  // namespace sandy::audit

#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "sandyd/audit/chain.h"
#include "sandyd/audit/record.h"

namespace sandy::audit {

struct Filter {
  std::optional<uid_t> uid;
  std::string session;
  std::string run;
};

// Asked now and then during a long read, which ends as CANCELLED if it gives true.
using Abandoned = std::function<bool()>;

struct Verdict {
  Head verified;        // The last good record.
  std::string problem;  // Empty if the whole log is good.
};

// audit.jsonl, and audit.head beside it, which remembers how far the log reached so that a cut tail
// shows. Thread-safe.
class Log {
 public:
  static absl::StatusOr<std::unique_ptr<Log>> Open(const std::string& folder);

  Log(std::string folder, UniqueFd file, uint64_t size, Head head);

  // Gives the record's seq. On success it is in the file, and survives a crash of the daemon.
  // Whoever was about to act must not go on if this fails.
  absl::StatusOr<uint64_t> Append(const std::string& type, const Subject& subject,
                                  const Fields& data = {});
  // The same, but gives the record as it is stored, without its newline.
  absl::StatusOr<std::string> AppendAndQuote(const std::string& type, const Subject& subject,
                                             const Fields& data);

  // Makes all records so far survive a crash of the host.
  absl::Status Flush() const;

  // Flushes, and then saves the head, which is several times slower.
  absl::Status Sync();

  // Visits matching lines, oldest first, for as long as `visit` returns true.
  absl::Status Scan(const Filter& filter, const std::function<bool(const std::string&)>& visit,
                    const Abandoned& abandoned = nullptr) const;

  absl::StatusOr<Verdict> Verify(const Abandoned& abandoned = nullptr) const;

  Head head() const;

 private:
  absl::StatusOr<Link> Write(const std::string& type, const Subject& subject, const Fields& data);

  const std::string folder_;
  const UniqueFd file_;
  std::mutex sync_mutex_;
  uint64_t synced_seq_ = 0;
  mutable std::mutex mutex_;
  uint64_t size_;
  Head head_;
  bool torn_ = false;
};

}  // namespace sandy::audit

#include "sandyd/audit/log.h"

#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <sstream>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/time.h"
#include "sandyd/audit/chain.h"

namespace sandy::audit {
namespace {

constexpr const char* kLogName = "/audit.jsonl";
constexpr const char* kHeadName = "/audit.head";
constexpr uint64_t kTailBytes = 4 * kMiB;  // Longer than any record with a torn one after it.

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

// Visits the file's lines by its name, so that a log that was swapped for another is the one read.
absl::Status ForEachLine(const std::string& path, const Abandoned& abandoned,
                         const std::function<bool(const std::string&)>& visit) {
  std::ifstream file(path);
  if (!file) return ErrnoError(path);
  // A last line with no newline is still being written.
  uint64_t count = 0;
  for (std::string line; std::getline(file, line) && !file.eof();) {
    if (++count % 256 == 0 && abandoned && abandoned())
      return absl::CancelledError("the caller left");
    if (!visit(line)) break;
  }
  return file.bad() ? absl::InternalError("cannot read " + path) : absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Log>> Log::Open(const std::string& folder) {
  const std::string path = folder + kLogName;
  ASSIGN_OR_RETURN(UniqueFd file, sandy::Open(path, O_RDWR | O_CREAT | O_APPEND, 0600));
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(file.get(), &info), path));
  const off_t tail_start = std::max<off_t>(0, info.st_size - off_t{kTailBytes});
  RETURN_IF_ERROR(Sys(lseek(file.get(), tail_start, SEEK_SET), path));
  ASSIGN_OR_RETURN(std::string tail, ReadAll(file.get(), kTailBytes));

  // A record that a crash cut short was never acknowledged, so nothing was done on the strength of
  // it.
  tail.erase(tail.rfind('\n') + 1);
  const uint64_t size = tail_start + tail.size();
  RETURN_IF_ERROR(Sys(ftruncate(file.get(), static_cast<off_t>(size)), path));

  // If the log falls short of the saved head, the chain goes on from that head, so the gap stays
  // visible for good.
  ASSIGN_OR_RETURN(Head head, ReadSavedHead(folder + kHeadName));
  if (!tail.empty()) tail.pop_back();
  const std::optional<Parsed> last = Parse(tail.substr(tail.rfind('\n') + 1));
  if (last && last->head.seq > head.seq) head = last->head;
  return std::make_unique<Log>(folder, std::move(file), size, std::move(head));
}

Log::Log(std::string folder, UniqueFd file, uint64_t size, Head head)
    : folder_(std::move(folder)), file_(std::move(file)), size_(size), head_(std::move(head)) {}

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

absl::StatusOr<Link> Log::Write(const std::string& type, const Subject& subject,
                                const Fields& data) {
  const auto failed = [](const absl::Status& cause) {
    return absl::InternalError(absl::StrCat("cannot write the audit log (", cause.message(),
                                            "), and Sandy does nothing unrecorded; an operator "
                                            "must check the disk of its state folder"));
  };
  const std::lock_guard lock(mutex_);
  // After a write that failed half way, the fragment must go before anything follows it.
  if (torn_) {
    if (ftruncate(file_.get(), static_cast<off_t>(size_)) < 0)
      return failed(ErrnoError("truncate"));
    torn_ = false;
  }
  Link link = Extend(head_, absl::Now(), type, subject, data);
  link.line += '\n';
  if (const absl::Status written = WriteAll(file_.get(), link.line); !written.ok()) {
    torn_ = true;
    return failed(written);
  }
  size_ += link.line.size();
  head_ = link.head;
  link.line.pop_back();
  return link;
}

absl::Status Log::Flush() const { return Sys(fdatasync(file_.get()), "sync the audit log"); }

absl::Status Log::Sync() {
  const uint64_t wanted = head().seq;
  const std::lock_guard sync_lock(sync_mutex_);
  if (synced_seq_ >= wanted) return absl::OkStatus();  // So one write serves all who waited.
  const Head reached = head();
  RETURN_IF_ERROR(Flush());
  RETURN_IF_ERROR(
      ReplaceFile(folder_ + kHeadName, absl::StrCat(reached.seq, " ", reached.hash, "\n"), 0600));
  synced_seq_ = reached.seq;
  return absl::OkStatus();
}

absl::Status Log::Scan(const Filter& filter, const std::function<bool(const std::string&)>& visit,
                       const Abandoned& abandoned) const {
  return ForEachLine(folder_ + kLogName, abandoned, [&](const std::string& line) {
    const std::optional<Parsed> record = Parse(line);
    const bool matches = record && (!filter.uid || record->subject.uid == *filter.uid) &&
                         (filter.session.empty() || record->subject.session == filter.session) &&
                         (filter.run.empty() || record->subject.run == filter.run);
    return !matches || visit(line);
  });
}

absl::StatusOr<Verdict> Log::Verify(const Abandoned& abandoned) const {
  const Head expected = head();
  Verdict verdict;
  const absl::Status read =
      ForEachLine(folder_ + kLogName, abandoned, [&](const std::string& line) {
        absl::StatusOr<Head> next = Follow(verdict.verified, line);
        if (next.ok() && next->seq == expected.seq && next->hash != expected.hash) {
          next = absl::DataLossError("the chain is whole, but is not the one that sandyd wrote");
        }
        if (!next.ok()) {
          verdict.problem =
              absl::StrCat("line ", verdict.verified.seq + 1, ": ", next.status().message());
          return false;
        }
        verdict.verified = *std::move(next);
        return true;
      });
  if (!absl::IsNotFound(read)) RETURN_IF_ERROR(read);
  if (verdict.problem.empty() && verdict.verified.seq < expected.seq) {
    verdict.problem = absl::StrCat("the log was cut short: it ends at seq ", verdict.verified.seq,
                                   ", and sandyd wrote up to ", expected.seq);
  }
  return verdict;
}

Head Log::head() const {
  const std::lock_guard lock(mutex_);
  return head_;
}

}  // namespace sandy::audit

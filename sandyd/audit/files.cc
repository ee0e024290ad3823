#include "sandyd/audit/files.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include <absl/strings/numbers.h>
#include <absl/strings/str_format.h>
#include <absl/strings/strip.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/trusted_path.h"
#include "sandyd/audit/chain.h"
#include "sandyd/audit/index.h"

namespace sandy::audit {
namespace {

constexpr uint64_t kBlockBytes = 256 * kKiB;
constexpr size_t kMaxLineBytes = 16 * kMiB;  // Far longer than any record.

absl::Status ReadAt(int file, uint64_t offset, char* data, size_t size) {
  const ssize_t count = pread(file, data, size, static_cast<off_t>(offset));
  RETURN_IF_ERROR(Sys(count, "read the audit log"));
  if (static_cast<size_t>(count) == size) return absl::OkStatus();
  return absl::DataLossError("the audit log was cut short while it was being read");
}

// Replaces an overlong line, such as a long run of zeros, with a NUL byte, which no record can
// contain.
void DropIfTooLong(std::string& part_of_line) {
  if (part_of_line.size() > kMaxLineBytes) part_of_line.assign(1, '\0');
}

struct Rotated {
  UniqueFd file;
  uint64_t bytes = 0;  // Zero if there is nothing to read.
};

absl::StatusOr<Rotated> OpenRotated(const std::string& path, absl::Time since) {
  absl::StatusOr<UniqueFd> file = Open(path, O_RDONLY);
  if (absl::IsNotFound(file.status())) return Rotated{};
  RETURN_IF_ERROR(file.status());
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(file->get(), &info), path));
  // File timestamps come from a coarser clock than record timestamps, so allow some slack.
  if (absl::TimeFromTimespec(info.st_mtim) + absl::Seconds(2) < since) return Rotated{};
  return Rotated{*std::move(file), static_cast<uint64_t>(info.st_size)};
}

}  // namespace

std::string LivePath(const std::string& folder) { return folder + "/audit.jsonl"; }

std::string RotatedPath(const std::string& folder, uint64_t last_seq) {
  return absl::StrFormat("%s/audit/%012d.jsonl", folder, last_seq);
}

absl::StatusOr<std::set<uint64_t>> ListRotated(const std::string& folder) {
  ASSIGN_OR_RETURN(const UniqueFd rotated, OpenTrusted(folder + "/audit", /*create_mode=*/0700));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(rotated.get()));
  std::set<uint64_t> ends;
  for (absl::string_view name : names) {
    uint64_t seq = 0;
    if (absl::ConsumeSuffix(&name, ".jsonl") && absl::SimpleAtoi(name, &seq)) ends.insert(seq);
  }
  return ends;
}

absl::StatusOr<bool> ReadForward(int file, Span span, const LineVisitor& visit,
                                 uint64_t* line_end) {
  auto [from, to] = span;
  std::string buffer;  // Carries the start of a split line to the next block.
  for (size_t size = 0; from < to; from += size) {
    DropIfTooLong(buffer);
    size = std::min(kBlockBytes, to - from);
    buffer.resize(buffer.size() + size);
    RETURN_IF_ERROR(ReadAt(file, from, &buffer[buffer.size() - size], size));
    size_t start = 0;
    for (size_t end = 0; (end = buffer.find('\n', start)) != std::string::npos; start = end + 1) {
      if (line_end != nullptr) *line_end = from + size - (buffer.size() - end - 1);
      if (!visit(absl::string_view(buffer).substr(start, end - start))) return false;
    }
    buffer.erase(0, start);
  }
  return true;
}

absl::StatusOr<bool> ReadBackward(int file, Span span, const LineVisitor& visit,
                                  uint64_t* line_start) {
  auto [from, to] = span;
  std::string buffer;     // Carries the end of a split line to the next block.
  bool is_whole = false;  // Whether a newline followed the line in `buffer`.
  for (size_t size = 0; to > from; to -= size) {
    DropIfTooLong(buffer);
    size = std::min(kBlockBytes, to - from);
    buffer.insert(0, size, '\0');
    RETURN_IF_ERROR(ReadAt(file, to - size, buffer.data(), size));
    while (const void* newline = memrchr(buffer.data(), '\n', buffer.size())) {
      const size_t at = static_cast<const char*>(newline) - buffer.data();
      if (line_start != nullptr) *line_start = to - size + at + 1;
      if (is_whole && !visit(absl::string_view(buffer).substr(at + 1))) return false;
      is_whole = true;
      buffer.resize(at);
    }
  }
  if (line_start != nullptr) *line_start = from;
  return !is_whole || visit(buffer);
}

absl::StatusOr<Head> LastHeadOf(int file) {
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(file, &info), "fstat"));
  Head head;
  const auto take = [&head](absl::string_view line) {
    const absl::StatusOr<Envelope> record = ReadIntact(line);
    if (record.ok()) head = {record->seq, std::string(record->hash)};
    return !record.ok();
  };
  RETURN_IF_ERROR(ReadBackward(file, {0, static_cast<uint64_t>(info.st_size)}, take).status());
  return head;
}

Snapshot::Snapshot(std::string folder, std::vector<uint64_t> rotated, UniqueFd live,
                   uint64_t live_bytes, Head head, Index& index)
    : folder_(std::move(folder)),
      rotated_(std::move(rotated)),
      live_(std::move(live)),
      live_bytes_(live_bytes),
      head_(std::move(head)),
      index_(&index) {}

absl::Status Snapshot::Forward(Position from, const Wanted& wanted,
                               const LineVisitor& visit) const {
  for (const uint64_t last_seq : rotated_) {
    if (last_seq <= from.after_file) continue;
    ASSIGN_OR_RETURN(const Rotated part, OpenRotated(RotatedPath(folder_, last_seq), wanted.since));
    const Span span = {std::exchange(from.offset, 0), part.bytes};
    ASSIGN_OR_RETURN(const bool goes_on, ReadOnward(part.file.get(), span, wanted, visit));
    if (!goes_on) return absl::OkStatus();
  }
  return ReadOnward(live_.get(), {from.offset, live_bytes_}, wanted, visit).status();
}

absl::Status Snapshot::Backward(const Wanted& wanted, const LineVisitor& visit,
                                Position& line_start) const {
  line_start = end();
  ASSIGN_OR_RETURN(bool goes_on,
                   ReadFromEnd(live_.get(), live_bytes_, wanted, visit, line_start.offset));
  for (size_t left = rotated_.size(); left > 0 && goes_on; --left) {
    line_start.after_file = left > 1 ? rotated_[left - 2] : 0;
    ASSIGN_OR_RETURN(const Rotated part,
                     OpenRotated(RotatedPath(folder_, rotated_[left - 1]), wanted.since));
    ASSIGN_OR_RETURN(goes_on,
                     ReadFromEnd(part.file.get(), part.bytes, wanted, visit, line_start.offset));
  }
  return absl::OkStatus();
}

absl::Status Snapshot::ForEachFile(
    const std::function<absl::Status(int, uint64_t, bool)>& visit) const {
  for (const uint64_t last_seq : rotated_) {
    ASSIGN_OR_RETURN(const Rotated part,
                     OpenRotated(RotatedPath(folder_, last_seq), absl::InfinitePast()));
    RETURN_IF_ERROR(visit(part.file.get(), part.bytes, /*is_complete=*/true));
  }
  return visit(live_.get(), live_bytes_, /*is_complete=*/false);
}

std::vector<Span> Snapshot::SpansOf(int file, uint64_t bytes, const Wanted& wanted) const {
  if (wanted.key.empty() || bytes == 0) return {{0, bytes}};
  return index_->Find(file, bytes, wanted.key);
}

absl::StatusOr<bool> Snapshot::ReadOnward(int file, Span span, const Wanted& wanted,
                                          const LineVisitor& visit) const {
  for (const auto [from, to] : SpansOf(file, span.to, wanted)) {
    ASSIGN_OR_RETURN(const bool goes_on, ReadForward(file, {std::max(from, span.from), to}, visit));
    if (!goes_on) return false;
  }
  return true;
}

absl::StatusOr<bool> Snapshot::ReadFromEnd(int file, uint64_t bytes, const Wanted& wanted,
                                           const LineVisitor& visit, uint64_t& line_start) const {
  for (std::vector<Span> spans = SpansOf(file, bytes, wanted); !spans.empty(); spans.pop_back()) {
    ASSIGN_OR_RETURN(const bool goes_on, ReadBackward(file, spans.back(), visit, &line_start));
    if (!goes_on) return false;
  }
  return true;
}

}  // namespace sandy::audit

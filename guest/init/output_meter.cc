#include "guest/init/output_meter.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>

#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/folder_size.h"
#include "lib/base/sandbox_layout.h"
#include "lib/base/time.h"

namespace sandy::init {
namespace {

// A folder with fewer entries is counted in a few milliseconds, and needs no estimate.
constexpr uint64_t kManyEntries = 1000;
// An estimate misses what the folder's owner moves into a subfolder from elsewhere on the disk.
constexpr absl::Duration kMaxEstimateAge = absl::Minutes(10);

std::string OutputPath() { return guest::Inside(guest::kOutput); }

struct DiskUse {
  uint64_t bytes;
  uint64_t inodes;
};

// Only from file systems that report each block and inode as soon as it is taken.
std::optional<DiskUse> ReadDiskUse() {
  struct statfs disk = {};
  if (statfs(OutputPath().c_str(), &disk) < 0 || disk.f_blocks == 0 || disk.f_files == 0) {
    return std::nullopt;
  }
  if (disk.f_type != EXT4_SUPER_MAGIC && disk.f_type != XFS_SUPER_MAGIC &&
      disk.f_type != TMPFS_MAGIC) {
    return std::nullopt;
  }
  return DiskUse{(disk.f_blocks - disk.f_bfree) * disk.f_frsize, disk.f_files - disk.f_ffree};
}

// All that a process has written, to files or not, from its /proc/PID/io.
std::optional<uint64_t> ReadBytesWritten(int io) {
  std::array<char, 512> text;
  const ssize_t count = pread(io, text.data(), text.size(), 0);
  if (count <= 0) return std::nullopt;
  for (absl::string_view line : absl::StrSplit(absl::string_view(text.data(), count), '\n')) {
    uint64_t bytes = 0;
    if (absl::ConsumePrefix(&line, "wchar: ") && absl::SimpleAtoi(line, &bytes)) return bytes;
  }
  return std::nullopt;
}

std::optional<int64_t> ReadFolderCtime() {
  struct stat info = {};
  if (stat(OutputPath().c_str(), &info) < 0) return std::nullopt;
  return absl::ToUnixNanos(absl::TimeFromTimespec(info.st_ctim));
}

// A fall counts as much as a rise, since what was freed elsewhere may hide growth here.
uint64_t Change(uint64_t a, uint64_t b) { return std::max(a, b) - std::min(a, b); }

}  // namespace

OutputMeter::OutputMeter(const guest::Claim& claim, pid_t program)
    : unknown_bytes_(claim.max_output_bytes()),
      program_io_(open(absl::StrCat("/proc/", program, "/io").c_str(), O_RDONLY | O_CLOEXEC)),
      written_(ReadBytesWritten(program_io_.get()).value_or(0)) {
  if (!claim.has_output_size()) return;
  const guest::OutputSize& last = claim.output_size();
  const absl::Duration age = absl::Now() - absl::FromUnixMillis(last.counted_at_ms());
  if (absl::AbsDuration(age) > kMaxEstimateAge || ReadFolderCtime() != last.folder_ctime_ns())
    return;
  estimate_ = last;
  ScheduleCount();
}

uint64_t OutputMeter::Bytes(uint64_t most) {
  const bool will_do =
      absl::Now() < next_count_ && RaiseEstimate() && estimate_->most_bytes() <= most;
  return will_do ? estimate_->most_bytes() : Count();
}

std::optional<guest::OutputSize> OutputMeter::Summary() const {
  const std::optional<int64_t> ctime = estimate_ ? ReadFolderCtime() : std::nullopt;
  if (!ctime) return std::nullopt;
  guest::OutputSize summary = *estimate_;
  summary.set_folder_ctime_ns(*ctime);
  return summary;
}

uint64_t OutputMeter::Count() {
  // Read first, so that what is written during the count is added to it later.
  const std::optional<DiskUse> disk = ReadDiskUse();
  written_ = ReadBytesWritten(program_io_.get()).value_or(0);
  const absl::Time start = absl::Now();
  const FolderSize size = MeasureFolder(OutputPath(), unknown_bytes_);
  unreadable_ = size.unreadable;
  estimate_.reset();
  if (disk && size.entries >= kManyEntries && unreadable_.empty()) {
    guest::OutputSize& estimate = estimate_.emplace();
    estimate.set_most_bytes(size.bytes);
    estimate.set_counted_at_ms(absl::ToUnixMillis(start));
    estimate.set_count_took_ms(absl::ToInt64Milliseconds(absl::Now() - start));
    estimate.set_disk_bytes(disk->bytes);
    estimate.set_disk_inodes(disk->inodes);
    ScheduleCount();
  }
  return size.bytes;
}

bool OutputMeter::RaiseEstimate() {
  if (!estimate_) return false;
  const std::optional<DiskUse> disk = ReadDiskUse();
  const std::optional<uint64_t> written = ReadBytesWritten(program_io_.get());
  if (!disk || !written) return false;
  estimate_->set_most_bytes(estimate_->most_bytes() + Change(*written, written_) +
                            Change(disk->bytes, estimate_->disk_bytes()) +
                            Change(disk->inodes, estimate_->disk_inodes()) * kLeastEntryBytes);
  written_ = *written;
  estimate_->set_disk_bytes(disk->bytes);
  estimate_->set_disk_inodes(disk->inodes);
  return true;
}

// During a long run, count periodically whatever the estimate says, using at most a tenth of the
// time.
void OutputMeter::ScheduleCount() {
  next_count_ = After(std::max(kCheckInterval, 9 * absl::Milliseconds(estimate_->count_took_ms())));
}

}  // namespace sandy::init

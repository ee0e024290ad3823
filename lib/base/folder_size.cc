#include "lib/base/folder_size.h"

#include <fts.h>
#include <sys/stat.h>

#include <algorithm>
#include <memory>

#include "lib/base/process.h"

namespace sandy {
namespace {

// Whether the entry could not be measured. One that the script just moved or removed is ignored.
bool IsUnreadable(const FTSENT& entry) {
  const bool failed =
      entry.fts_info == FTS_DNR || entry.fts_info == FTS_NS || entry.fts_info == FTS_ERR;
  return failed && entry.fts_errno != ENOENT && entry.fts_errno != ENOTDIR;
}

}  // namespace

FolderSize MeasureFolder(const std::string& path, uint64_t unknown_bytes) {
  const std::vector<std::string> roots = {path};
  const std::unique_ptr<FTS, int (*)(FTS*)> walk(
      fts_open(ToArgv(roots).data(), FTS_PHYSICAL | FTS_NOCHDIR, nullptr), fts_close);
  if (!walk) return {.bytes = unknown_bytes};
  FolderSize size;
  while (const FTSENT* entry = fts_read(walk.get())) {
    if (entry->fts_info == FTS_F || entry->fts_info == FTS_D) {
      ++size.entries;
      size.bytes += std::max<uint64_t>(entry->fts_statp->st_blocks * S_BLKSIZE, kLeastEntryBytes);
    } else if (IsUnreadable(*entry)) {
      size.bytes += unknown_bytes;
      size.unreadable = entry->fts_path;
    }
  }
  return size;
}

}  // namespace sandy

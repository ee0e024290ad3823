#include "client/report/data_files.h"

#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "lib/base/crypto.h"
#include "lib/base/file.h"

namespace sandy::report {

absl::StatusOr<PlainFile> OpenPlain(int folder, const std::string& path) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenWithoutLinks(folder, path, O_RDONLY | O_NONBLOCK));
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(fd.get(), &info), path));
  if (!S_ISREG(info.st_mode)) return absl::InvalidArgumentError(path + " is not a plain file");
  return PlainFile{std::move(fd), info.st_size};
}

absl::StatusOr<DataFile> ReadDataFile(int output_folder, const CitedFile& cited) {
  const absl::StatusOr<PlainFile> file = OpenPlain(output_folder, cited.path);
  // A link or a folder in its place has overwritten it.
  if (absl::IsInvalidArgument(file.status())) return DataFile();
  if (absl::IsNotFound(file.status())) return absl::NotFoundError("its file has been removed");
  if (!file.ok()) return absl::NotFoundError("its file cannot be read");
  if (file->bytes != cited.bytes) return DataFile();
  DataFile data;
  Sha256 hash;
  std::array<char, 64 * kKiB> buffer;
  for (int64_t left = cited.bytes; left > 0;) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file->fd.get(), buffer.data(), buffer.size()));
    if (count <= 0) return DataFile();
    const auto size = static_cast<size_t>(count);
    hash.Update({buffer.data(), size});
    data.start.append(buffer.data(), std::min(size, kDataFileStartBytes - data.start.size()));
    left -= count;
  }
  data.sha256 = hash.FinishHex();
  return data;
}

}  // namespace sandy::report

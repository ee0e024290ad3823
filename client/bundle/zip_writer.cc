#include "client/bundle/zip_writer.h"

#include <minizip/zip.h>
#include <sys/stat.h>
#include <unistd.h>

#include <absl/strings/str_cat.h>

#include "client/bundle/zip_format.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

namespace sandy::bundle {
namespace {

constexpr uLong kMadeOnUnix = 0x0314;
constexpr uLong kUtf8Name = 0x0800;
constexpr int kZlibMemoryLevel = 8;

absl::Status Written(int result) {
  return result == ZIP_OK ? absl::OkStatus() : ErrnoError("write");
}

absl::Status TooMuch(absl::string_view what) {
  return absl::OutOfRangeError(
      absl::StrCat(what, ", which is more than a bundle may have; try --no-bodies"));
}

// minizip before zlib 1.2.9 omits the zip64 records that more than 65,535 entries need.
absl::Status AddZip64Records(const UniqueFd& file, uint64_t file_bytes, uint64_t entries) {
  const uint64_t end_at = file_bytes - kEndRecordBytes;
  const std::string end = BytesAt(file, end_at, kEndRecordBytes);
  if (end.size() != kEndRecordBytes) return ErrnoError("read back");
  const ZipDirectory directory = {.entries = entries,
                                  .offset = FromLittleEndian(end.substr(16, 4)),
                                  .bytes = FromLittleEndian(end.substr(12, 4))};
  const auto after = static_cast<off_t>(directory.offset + directory.bytes);
  RETURN_IF_ERROR(Sys(lseek(file.get(), after, SEEK_SET), "seek"));
  return WriteAll(file.get(), EndRecords(directory, /*zip64=*/true));
}

}  // namespace

ZipWriter::ZipWriter(const UniqueFd& file, absl::Time time)
    : file_(file),
      time_(absl::ToCivilSecond(time, absl::UTCTimeZone())),
      zip_(nullptr, [](void* zip) { return zipClose(zip, nullptr); }) {
  zlib_filefunc64_def functions = {};
  UseDescriptor(functions);
  zip_.reset(zipOpen2_64(&file_, APPEND_STATUS_CREATE, nullptr, &functions));
}

absl::Status ZipWriter::Add(const std::string& name, absl::string_view content) {
  return AddPieces(name, content.size(), [content](const Sink& write) { return write(content); });
}

absl::Status ZipWriter::AddPieces(const std::string& name, uint64_t bytes,
                                  const std::function<absl::Status(const Sink&)>& produce) {
  if (!zip_) return absl::InternalError("cannot start a zip");
  if (!IsEntryName(name)) return absl::InternalError(Quote(name) + " cannot be an entry's name");
  name_bytes_ += name.size();
  if (++entries_ > kMaxEntries || name_bytes_ > kMaxBytesOfNames)
    return TooMuch(absl::StrCat("it would have at least ", entries_, " files"));
  const uint64_t written = WrittenBytes();
  if (written > kMaxZipBytes) return TooMuch(absl::StrCat("it has ", written / kMiB, " MiB"));
  // Content that packs too well would look like a zip bomb, so it is stored as it is.
  const bool deflates = unpacked_bytes_ + bytes <= MaxUnpackedBytes(written);

  zip_fileinfo info = {};
  info.tmz_date.tm_year = time_.year();
  info.tmz_date.tm_mon = time_.month() - 1;
  info.tmz_date.tm_mday = time_.day();
  info.tmz_date.tm_hour = time_.hour();
  info.tmz_date.tm_min = time_.minute();
  info.external_fa = uLong{S_IFREG | 0644} << 16;
  RETURN_IF_ERROR(Written(zipOpenNewFileInZip4_64(
      zip_.get(), name.c_str(), &info, nullptr, 0, nullptr, 0, nullptr, deflates ? Z_DEFLATED : 0,
      Z_DEFAULT_COMPRESSION, /*raw=*/0, -MAX_WBITS, kZlibMemoryLevel, Z_DEFAULT_STRATEGY, nullptr,
      0, kMadeOnUnix, kUtf8Name, /*zip64=*/0)));
  const uint64_t start = unpacked_bytes_;
  RETURN_IF_ERROR(produce([&](absl::string_view piece) {
    unpacked_bytes_ += piece.size();
    if (unpacked_bytes_ - start > kMaxEntryBytes) {
      return absl::OutOfRangeError(
          absl::StrCat(name, " has over ", kMaxEntryBytes / kMiB, " MiB, the most for a bundle"));
    }
    return Written(zipWriteInFileInZip(zip_.get(), piece.data(), piece.size()));
  }));
  return Written(zipCloseFileInZip(zip_.get()));
}

absl::StatusOr<uint64_t> ZipWriter::Finish() {
  RETURN_IF_ERROR(Written(zipClose(zip_.release(), nullptr)));
  if (entries_ >= UINT16_MAX) RETURN_IF_ERROR(AddZip64Records(file_, WrittenBytes(), entries_));
  const uint64_t written = WrittenBytes();
  if (written > kMaxZipBytes) return TooMuch(absl::StrCat("it has ", written / kMiB, " MiB"));
  if (unpacked_bytes_ > MaxUnpackedBytes(written))
    return TooMuch(absl::StrCat("it unpacks to ", unpacked_bytes_ / written, " times its size"));
  return written;
}

uint64_t ZipWriter::WrittenBytes() const {
  struct stat info = {};
  fstat(file_.get(), &info);
  return info.st_size;
}

}  // namespace sandy::bundle

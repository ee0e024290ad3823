#include "client/bundle/zip_reader.h"

#include <minizip/unzip.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <memory>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "client/bundle/zip_format.h"
#include "lib/base/text.h"

namespace sandy::bundle {
namespace {

constexpr size_t kLocalHeaderBytes = 30;
constexpr size_t kCentralHeaderBytes = 46;
constexpr size_t kMaxExtraBytes = 96;
constexpr size_t kUnpackPieceBytes = 64 * kKiB;
constexpr uint64_t kHasDescriptor = 0x0008;
constexpr uint64_t kHarmlessFlags = 0x080E;  // That, the level of compression, and names in UTF-8.

absl::Status BadEntry(absl::string_view name, absl::string_view fault) {
  return absl::DataLossError(absl::StrCat("the entry ", Quote(name), " ", fault));
}

absl::Status DamagedZip() {
  return absl::DataLossError(
      "the zip is cut short or damaged, or has bytes that belong to none of its entries");
}

absl::Status OverLimit(absl::string_view what, uint64_t limit, absl::string_view unit) {
  return absl::OutOfRangeError(
      absl::StrCat(what, " more than ", limit, unit, ", which no bundle does"));
}

// Zip programs add times and owners. Other fields could rename the entry, or carry data.
bool HasOnlyTimesAndOwners(absl::string_view extra) {
  constexpr std::array<uint64_t, 5> kKnown = {0x000A, 0x5455, 0x5855, 0x7855, 0x7875};
  while (extra.size() >= 4) {
    const uint64_t size = 4 + FromLittleEndian(extra.substr(2, 2));
    if (size > extra.size() ||
        std::ranges::count(kKnown, FromLittleEndian(extra.substr(0, 2))) == 0)
      return false;
    extra.remove_prefix(size);
  }
  return extra.empty();
}

// Goes through the central directory, and checks that each entry starts where the last one ended.
class ZipLister {
 public:
  ZipLister(const UniqueFd& file, uint64_t file_bytes, unzFile zip)
      : file_(file), file_bytes_(file_bytes), zip_(zip) {}

  absl::StatusOr<std::vector<ZipEntry>> List() {
    unz_global_info64 whole = {};
    if (unzGetGlobalInfo64(zip_, &whole) != UNZ_OK) return DamagedZip();
    if (whole.number_entry > kMaxEntries) return OverLimit("the zip has", kMaxEntries, " entries");
    if (whole.size_comment != 0) return absl::DataLossError("a comment was added to the zip");
    if (whole.number_entry * kCentralHeaderBytes > file_bytes_) return DamagedZip();

    const uint64_t directory_offset = unzGetOffset64(zip_);
    std::vector<ZipEntry> entries(whole.number_entry);
    for (ZipEntry& entry : entries) {
      if ((directory_.entries++ == 0 ? unzGoToFirstFile(zip_) : unzGoToNextFile(zip_)) != UNZ_OK)
        return DamagedZip();
      RETURN_IF_ERROR(Describe(entry));
    }
    if (directory_offset != directory_.offset || !EndsAfterDirectory()) return DamagedZip();
    return entries;
  }

 private:
  absl::Status Describe(ZipEntry& entry) {
    unz_file_info64 info = {};
    std::array<char, kMaxEntryNameBytes + 2> name = {};
    std::array<char, kMaxExtraBytes> extra = {};
    if (unzGetCurrentFileInfo64(zip_, &info, name.data(), name.size(), extra.data(), extra.size(),
                                nullptr, 0) != UNZ_OK) {
      return DamagedZip();
    }
    entry.name.assign(name.data(), std::min(name.size(), info.size_filename));
    if (!IsEntryName(absl::StripSuffix(entry.name, "/")))
      return BadEntry(entry.name, "has a name that is unsafe, too long or too deep");
    if (info.size_file_comment != 0 || info.size_file_extra > extra.size() ||
        !HasOnlyTimesAndOwners({extra.data(), info.size_file_extra})) {
      return BadEntry(entry.name, "has a comment or an unknown field");
    }
    const uint64_t type = info.external_fa >> 16 & S_IFMT;
    if (type != 0 && type != (absl::EndsWith(entry.name, "/") ? S_IFDIR : S_IFREG))
      return BadEntry(entry.name, "is a link or a special file");
    entry.deflated = info.compression_method == Z_DEFLATED;
    if ((info.flag & ~kHarmlessFlags) != 0 || (!entry.deflated && info.compression_method != 0))
      return BadEntry(entry.name, "is encrypted, or is not compressed with deflate");
    RETURN_IF_ERROR(Count(entry.name, info));
    entry.packed_bytes = info.compressed_size;
    entry.bytes = info.uncompressed_size;
    entry.crc = info.crc;
    return Locate(entry, info.flag);
  }

  absl::Status Count(const std::string& name, const unz_file_info64& info) {
    if (info.compressed_size > file_bytes_) return DamagedZip();
    if (info.uncompressed_size > kMaxEntryBytes)
      return OverLimit("the entry " + Quote(name) + " has", kMaxEntryBytes / kMiB, " MiB");
    directory_.bytes += kCentralHeaderBytes + name.size() + info.size_file_extra;
    unpacked_bytes_ += info.uncompressed_size;
    name_bytes_ += name.size();
    if (name_bytes_ > kMaxBytesOfNames)
      return OverLimit("the zip's names take", kMaxBytesOfNames / kMiB, " MiB");
    if (const uint64_t most = MaxUnpackedBytes(file_bytes_); unpacked_bytes_ > most)
      return OverLimit("for its size, the zip unpacks to", most / kMiB, " MiB");
    return absl::OkStatus();
  }

  // minizip compares the method, sizes and checksum in the entry's own header with the directory's.
  absl::Status Locate(ZipEntry& entry, uint64_t flags) {
    if (unzOpenCurrentFile2(zip_, nullptr, nullptr, /*raw=*/1) != UNZ_OK)
      return BadEntry(entry.name, "has a damaged header");
    const uint64_t start = unzGetCurrentFileZStreamPos64(zip_);
    const int extra_bytes = unzGetLocalExtrafield(zip_, nullptr, 0);
    unzCloseCurrentFile(zip_);

    const size_t extra_at = kLocalHeaderBytes + entry.name.size();
    const std::string header = BytesAt(file_, directory_.offset, extra_at + extra_bytes);
    if (header.size() < extra_at || start != directory_.offset + header.size()) return DamagedZip();
    if (FromLittleEndian(header.substr(6, 2)) != flags ||
        header.substr(kLocalHeaderBytes, entry.name.size()) != entry.name ||
        header.size() > extra_at + kMaxExtraBytes ||
        !HasOnlyTimesAndOwners(header.substr(extra_at))) {
      return BadEntry(entry.name, "has a header that differs from the zip's directory");
    }
    entry.offset = start;
    directory_.offset = start + entry.packed_bytes;
    if ((flags & kHasDescriptor) == 0) return absl::OkStatus();
    const std::string descriptor =
        absl::StrCat("PK\7\10", LittleEndian(entry.crc, 4), LittleEndian(entry.packed_bytes, 4),
                     LittleEndian(entry.bytes, 4));
    if (BytesAt(file_, directory_.offset, descriptor.size()) != descriptor) return DamagedZip();
    directory_.offset += descriptor.size();
    return absl::OkStatus();
  }

  bool EndsAfterDirectory() const {
    std::string end = BytesAt(file_, directory_.offset + directory_.bytes,
                              kZip64RecordsBytes + kEndRecordBytes + 1);
    const bool zip64 = end.size() > kEndRecordBytes + 16;
    const std::string expected = EndRecords(directory_, zip64);
    if (zip64) end.replace(12, 4, expected, 12, 4);  // The version of the program that wrote it.
    return end == expected;
  }

  const UniqueFd& file_;
  const uint64_t file_bytes_;
  unzFile zip_;
  ZipDirectory directory_;  // Where it must be, if no more entries follow.
  uint64_t unpacked_bytes_ = 0;
  uint64_t name_bytes_ = 0;
};

// Returns whether the deflate stream has ended, which it may do only at the end of `packed`.
absl::StatusOr<bool> Inflate(z_stream& stream, std::string& packed, const ZipReader::Sink& take) {
  stream.next_in = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_in = packed.size();
  std::array<char, kUnpackPieceBytes> piece;
  int result = Z_OK;
  do {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    result = inflate(&stream, Z_NO_FLUSH);
    RETURN_IF_ERROR(take({piece.data(), piece.size() - stream.avail_out}));
  } while (result == Z_OK && stream.avail_out == 0);
  return result == Z_STREAM_END && stream.avail_in == 0;
}

}  // namespace

absl::StatusOr<ZipReader> ZipReader::Open(UniqueFd file) {
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(file.get(), &info), "read the bundle"));
  const uint64_t bytes = info.st_size;
  if (bytes > kMaxZipBytes) return OverLimit("the zip has", kMaxZipBytes / kMiB, " MiB");
  zlib_filefunc64_def functions = {};
  UseDescriptor(functions);
  const std::unique_ptr<void, int (*)(unzFile)> zip(unzOpen2_64(&file, &functions), unzClose);
  if (!zip) return DamagedZip();
  ASSIGN_OR_RETURN(std::vector<ZipEntry> entries, ZipLister(file, bytes, zip.get()).List());
  std::ranges::sort(entries, {}, &ZipEntry::name);
  return ZipReader(std::move(file), std::move(entries));
}

const ZipEntry* ZipReader::Find(absl::string_view name) const {
  const auto found = std::ranges::partition_point(
      entries_, [name](const ZipEntry& entry) { return entry.name < name; });
  return found != entries_.end() && found->name == name ? &*found : nullptr;
}

// This inflates for itself, since minizip overlooks bytes that follow the end of a deflate stream.
absl::Status ZipReader::Read(const ZipEntry& entry, const Sink& take) const {
  const auto damaged = [&entry] { return BadEntry(entry.name, "is damaged"); };
  uint64_t bytes = 0;
  uLong crc = 0;
  const Sink count_and_take = [&](absl::string_view piece) {
    bytes += piece.size();
    if (bytes > entry.bytes) return damaged();
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
    return take(piece);
  };
  z_stream stream = {};
  if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) return absl::InternalError("zlib has no memory");
  const absl::Cleanup end_stream = [&stream] { inflateEnd(&stream); };
  bool ended = !entry.deflated;
  for (uint64_t done = 0; done < entry.packed_bytes; done += kUnpackPieceBytes) {
    std::string packed =
        BytesAt(file_, entry.offset + done, std::min(kUnpackPieceBytes, entry.packed_bytes - done));
    if (entry.deflated) {
      ASSIGN_OR_RETURN(ended, Inflate(stream, packed, count_and_take));
    } else {
      RETURN_IF_ERROR(count_and_take(packed));
    }
  }
  return ended && bytes == entry.bytes && crc == entry.crc ? absl::OkStatus() : damaged();
}

absl::StatusOr<std::string> ZipReader::ReadWhole(const ZipEntry& entry, size_t max_bytes) const {
  if (entry.bytes > max_bytes)
    return BadEntry(entry.name, absl::StrCat("has more than ", max_bytes / kKiB, " KiB"));
  std::string content;
  RETURN_IF_ERROR(Read(entry, [&content](absl::string_view piece) {
    content.append(piece.data(), piece.size());
    return absl::OkStatus();
  }));
  return content;
}

}  // namespace sandy::bundle

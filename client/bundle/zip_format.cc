#include "client/bundle/zip_format.h"

#include <minizip/unzip.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <vector>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/file.h"
#include "lib/base/text.h"

namespace sandy::bundle {
namespace {

constexpr size_t kMaxNamePartBytes = 255;
constexpr uint64_t kZip64Version = 45;
constexpr uint64_t kZip64RecordRest = 44;

void* OpenStream(void* /*opaque*/, const void* file, int mode) {
  absl::StatusOr<UniqueFd> copy = Duplicate(static_cast<const UniqueFd*>(file)->get());
  if (!copy.ok()) return nullptr;
  FILE* const stream = fdopen(copy->get(), (mode & ZLIB_FILEFUNC_MODE_WRITE) != 0 ? "wb" : "rb");
  if (stream != nullptr) static_cast<void>(copy->Release());
  return stream;
}

}  // namespace

bool IsEntryName(absl::string_view name) {
  if (name.size() > kMaxEntryNameBytes || absl::StrContains(name, '\\') || Printable(name) != name)
    return false;
  const std::vector<absl::string_view> parts = absl::StrSplit(name, '/');
  return parts.size() <= kMaxEntryDepth && std::ranges::none_of(parts, [](absl::string_view part) {
           return part.empty() || part == "." || part == ".." || part.size() > kMaxNamePartBytes;
         });
}

std::string EndRecords(const ZipDirectory& directory, bool zip64) {
  const std::string few = LittleEndian(std::min<uint64_t>(directory.entries, UINT16_MAX), 2);
  std::string end =
      absl::StrCat("PK\5\6", LittleEndian(0, 4), few, few, LittleEndian(directory.bytes, 4),
                   LittleEndian(directory.offset, 4), LittleEndian(0, 2));
  if (!zip64) return end;
  const std::string all = LittleEndian(directory.entries, 8);
  const std::string version = LittleEndian(kZip64Version, 2);
  return absl::StrCat("PK\6\6", LittleEndian(kZip64RecordRest, 8), version, version,
                      LittleEndian(0, 8), all, all, LittleEndian(directory.bytes, 8),
                      LittleEndian(directory.offset, 8), "PK\6\7", LittleEndian(0, 4),
                      LittleEndian(directory.offset + directory.bytes, 8), LittleEndian(1, 4), end);
}

std::string LittleEndian(uint64_t value, size_t width) {
  std::string bytes;
  for (; bytes.size() < width; value >>= 8) bytes.push_back(static_cast<char>(value));
  return bytes;
}

uint64_t FromLittleEndian(absl::string_view bytes) {
  uint64_t value = 0;
  for (size_t i = bytes.size(); i > 0; --i) value = value << 8 | static_cast<uint8_t>(bytes[i - 1]);
  return value;
}

std::string BytesAt(const UniqueFd& file, uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  const ssize_t count =
      TEMP_FAILURE_RETRY(pread(file.get(), bytes.data(), size, static_cast<off_t>(offset)));
  bytes.resize(std::max<ssize_t>(count, 0));
  return bytes;
}

void UseDescriptor(zlib_filefunc64_def& functions) {
  fill_fopen64_filefunc(&functions);
  functions.zopen64_file = OpenStream;
}

}  // namespace sandy::bundle

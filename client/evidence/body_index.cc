#include "client/evidence/body_index.h"

#include <endian.h>
#include <unistd.h>
#include <zstd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/evidence/body_file.h"

namespace sandy::evidence {
namespace {

absl::StatusOr<UniqueFd> MakeUnnamedFile() {
  std::error_code error;
  std::string path = std::filesystem::temp_directory_path(error) / "sandy-XXXXXX";
  ASSIGN_OR_RETURN(UniqueFd file, OwnFd(mkostemp(path.data(), O_CLOEXEC), "make a temporary file"));
  unlink(path.c_str());
  return file;
}

}  // namespace

absl::Status BodyStream::Add(absl::string_view chunk) {
  unread_.append(chunk.data(), chunk.size());
  absl::string_view rest = unread_;
  for (uint32_t length = 0; rest.size() >= kDigestDigits + sizeof length;) {
    std::memcpy(&length, rest.data() + kDigestDigits, sizeof length);
    length = le32toh(length);
    if (length > ZSTD_compressBound(kMaxBodyBytes))
      return absl::DataLossError("a kept file is damaged");
    const size_t start = kDigestDigits + sizeof length;
    if (rest.size() < start + length) break;
    RETURN_IF_ERROR(visit_(std::string(rest.substr(0, kDigestDigits)), rest.substr(start, length)));
    rest.remove_prefix(start + length);
  }
  unread_.erase(0, unread_.size() - rest.size());
  return absl::OkStatus();
}

absl::StatusOr<std::string> Unpack(const std::string& sha256, absl::string_view packed) {
  // The values that mean an error or an unknown size are far above the limit too.
  const uint64_t size = ZSTD_getFrameContentSize(packed.data(), packed.size());
  std::string content(size <= kMaxBodyBytes ? size : 0, '\0');
  if (ZSTD_decompress(content.data(), content.size(), packed.data(), packed.size()) == size &&
      Sha256Hex(content) == sha256) {
    return content;
  }
  return absl::DataLossError("a kept body no longer has its digest");
}

absl::Status BodyIndex::Add(const std::string& sha256, absl::string_view packed) {
  if (!file_.valid()) {
    ASSIGN_OR_RETURN(file_, MakeUnnamedFile());
  }
  RETURN_IF_ERROR(Annotate(WriteAll(file_.get(), packed), "write a temporary file"));
  places_[sha256] = {end_, packed.size()};
  end_ += static_cast<off_t>(packed.size());
  return absl::OkStatus();
}

absl::StatusOr<std::string> BodyIndex::Read(const std::string& sha256) const {
  const auto found = places_.find(sha256);
  if (found == places_.end()) return absl::NotFoundError("it was not kept");
  std::string packed(found->second.size, '\0');
  RETURN_IF_ERROR(Sys(pread(file_.get(), packed.data(), packed.size(), found->second.offset),
                      "read a temporary file"));
  return Unpack(sha256, packed);
}

}  // namespace sandy::evidence

#include "lib/evidence/body_file.h"

#include <endian.h>
#include <zstd.h>

#include <cstring>
#include <mutex>

#include "lib/base/file.h"

namespace sandy::evidence {
namespace {

constexpr int kFastestLevel = 1;
// Bounds the memory of a long run. A reader does not mind a body that is there twice.
constexpr size_t kMaxRemembered = 8192;
constexpr size_t kHeadBytes = kDigestDigits + sizeof(uint32_t);

// Making a context costs more than compressing a small reply does, so one is kept. A thread that
// finds it in use makes its own, and does not wait. Returns the size, or one of zstd's errors.
size_t Compress(absl::string_view content, char* out, size_t room) {
  static std::mutex mutex;
  static ZSTD_CCtx* const kept = ZSTD_createCCtx();
  const std::unique_lock lock(mutex, std::try_to_lock);
  if (!lock || kept == nullptr)
    return ZSTD_compress(out, room, content.data(), content.size(), kFastestLevel);
  return ZSTD_compressCCtx(kept, out, room, content.data(), content.size(), kFastestLevel);
}

}  // namespace

absl::Status BodyWriter::Add(const std::string& sha256, absl::string_view content) {
  if (written_.contains(sha256)) return absl::OkStatus();
  RETURN_IF_ERROR(Append(sha256, content));
  if (written_.size() == kMaxRemembered) written_.clear();
  written_.insert(sha256);
  return absl::OkStatus();
}

absl::Status BodyWriter::Append(const std::string& sha256, absl::string_view content) {
  RETURN_IF_ERROR(failure_);
  if (content.size() > kMaxBodyBytes) return absl::OutOfRangeError("the body is too large");

  std::string frame = sha256;
  frame.resize(kHeadBytes + ZSTD_compressBound(content.size()));
  const size_t size = Compress(content, frame.data() + kHeadBytes, frame.size() - kHeadBytes);
  if (ZSTD_isError(size) != 0) return absl::InternalError(ZSTD_getErrorName(size));
  const uint32_t length = htole32(size);
  std::memcpy(frame.data() + kDigestDigits, &length, sizeof length);
  frame.resize(kHeadBytes + size);
  if (bytes_ + frame.size() > kMaxBodyFileBytes) return absl::OutOfRangeError("the file is full");

  failure_ = WriteAll(file_.get(), frame);
  bytes_ += frame.size();
  return failure_;
}

}  // namespace sandy::evidence

#include "lib/masking/file_masker.h"

#include <algorithm>
#include <array>

#include <absl/strings/match.h>

namespace sandy::masking {
namespace {

constexpr size_t kEnoughToJudgeBytes = 512;

// Magic numbers of binary formats whose first bytes could otherwise be mistaken for text.
constexpr auto kSignatures = std::to_array<absl::string_view>(
    {"\x1F\x8B", "PK\x03\x04", "\x28\xB5\x2F\xFD", "\xFD\x37zXZ", "\x89PNG", "\xFF\xD8\xFF",
     "%PDF-", "PAR1\x15", "Obj\x01", "\x7F\x45LF"});

// Whitespace, colour codes and the like are common in logs, so they do not count as binary.
bool IsControl(char c) {
  return static_cast<unsigned char>(c) < ' ' && !absl::StrContains("\t\n\r\f\v\b\a\x1B", c);
}

// Whether most of the bytes at every second offset are zero, and next to none of the others.
bool HasZerosAt(absl::string_view bytes, size_t first) {
  std::array<size_t, 2> zeros = {};
  for (size_t i = 0; i < bytes.size(); ++i) zeros[i % 2] += IsControl(bytes[i]) ? 1 : 0;
  return zeros[first] * 3 > bytes.size() && zeros[1 - first] * 50 <= bytes.size();
}

}  // namespace

Encoding DetectEncoding(absl::string_view file_start) {
  absl::string_view bytes = file_start.substr(0, kFileStartBytes);
  if (std::ranges::any_of(kSignatures, [&](auto one) { return absl::StartsWith(bytes, one); })) {
    return Encoding::kBinary;
  }
  if (absl::StartsWith(bytes, "\xFF\xFE") || HasZerosAt(bytes, 1)) return Encoding::kUtf16Little;
  if (absl::StartsWith(bytes, "\xFE\xFF") || HasZerosAt(bytes, 0)) return Encoding::kUtf16Big;
  // A log that was truncated while it was open starts with zeros.
  if (const size_t zeros = std::min(bytes.find_first_not_of('\0'), bytes.size()); zeros >= 64) {
    bytes.remove_prefix(zeros);
  }
  // One byte in ten of compressed data is a control character.
  const size_t controls = std::ranges::count_if(bytes, IsControl);
  return controls >= 3 && controls * 32 > bytes.size() ? Encoding::kBinary : Encoding::kBytes;
}

void FileMasker::SetFileStart(absl::string_view start) {
  Begin(DetectEncoding(start));
  if (text_)
    text_->SetFileStart(encoding_ == Encoding::kBytes ? std::string(start) : Narrow(start));
}

void FileMasker::Begin(Encoding encoding) {
  encoding_ = encoding;
  if (encoding == Encoding::kBinary) return;
  if (encoding != Encoding::kBytes) {
    options_ = {.keep_length = true,
                .count_from = options_.count_from / 2,
                .count_to = options_.count_to / 2};
  }
  text_.emplace(finder_, options_);
}

absl::Status FileMasker::Add(absl::string_view piece, bool last, std::string& out) {
  if (!encoding_) {
    waiting_.append(piece.data(), piece.size());
    const bool has_line =
        absl::StrContains(waiting_, '\n') && std::ranges::none_of(waiting_, IsControl);
    if (!last && waiting_.size() < kEnoughToJudgeBytes && !has_line) return absl::OkStatus();
    Begin(DetectEncoding(waiting_));
    return Add(std::exchange(waiting_, {}), last, out);
  }
  if (encoding_ == Encoding::kBytes) return text_->Add(piece, last, out);
  if (encoding_ != Encoding::kBinary) return AddUtf16(piece, last, out);
  out.append(piece.data(), piece.size());
  return absl::OkStatus();
}

// Converts each UTF-16 code unit to one byte. The rules match only ASCII, so other characters need
// not stay distinct.
std::string FileMasker::Narrow(absl::string_view units) const {
  const size_t low = encoding_ == Encoding::kUtf16Little ? 0 : 1;
  std::string bytes(units.size() / 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char first = units[2 * i + low];
    const char second = units[2 * i + 1 - low];
    const bool is_byte_order_mark = first == '\xFF' && second == '\xFE';
    bytes[i] = second == 0 ? first : is_byte_order_mark ? ' ' : '\xC3';
  }
  return bytes;
}

absl::Status FileMasker::AddUtf16(absl::string_view piece, bool last, std::string& out) {
  waiting_.append(piece.data(), piece.size());
  const std::string fresh = Narrow(absl::string_view(waiting_).substr(narrowed_));
  narrowed_ += 2 * fresh.size();
  std::string masked;
  absl::Status status = text_->Add(fresh, last, masked);

  const size_t size = 2 * masked.size();
  const std::string original = Narrow(absl::string_view(waiting_).substr(0, size));
  const size_t low = encoding_ == Encoding::kUtf16Little ? 0 : 1;
  for (size_t i = 0; i < masked.size(); ++i) {
    if (masked[i] == original[i]) continue;
    waiting_[2 * i + low] = masked[i];
    waiting_[2 * i + 1 - low] = 0;
  }
  out.append(waiting_, 0, last ? waiting_.size() : size);
  waiting_.erase(0, size);
  narrowed_ -= size;
  return status;
}

}  // namespace sandy::masking

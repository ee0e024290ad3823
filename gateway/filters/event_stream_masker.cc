#include "gateway/filters/event_stream_masker.h"

#include <zlib.h>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/status.h"
#include "lib/masking/document_masker.h"

namespace sandy::gateway {
namespace {

// A message is: its size, its headers' size, a checksum, the headers, the payload, and a checksum.
constexpr size_t kNumberBytes = 4;
constexpr size_t kPreludeBytes = 3 * kNumberBytes;
constexpr size_t kFramingBytes = kPreludeBytes + kNumberBytes;

uint32_t ReadNumber(absl::string_view bytes) {
  uint32_t number = 0;
  for (const char byte : bytes.substr(0, kNumberBytes)) {
    number = number << 8 | static_cast<uint8_t>(byte);
  }
  return number;
}

void AppendNumber(size_t number, std::string& out) {
  for (const int shift : {24, 16, 8, 0}) out += static_cast<char>(number >> shift);
}

uint32_t Crc32(absl::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

void AppendMessage(absl::string_view headers, absl::string_view payload, std::string& out) {
  const size_t start = out.size();
  AppendNumber(kFramingBytes + headers.size() + payload.size(), out);
  AppendNumber(headers.size(), out);
  AppendNumber(Crc32(absl::string_view(out).substr(start)), out);
  absl::StrAppend(&out, headers, payload);
  AppendNumber(Crc32(absl::string_view(out).substr(start)), out);
}

// The header is its name, the type of a string, and the value after two bytes of length.
bool IsEvent(absl::string_view headers, absl::string_view type) {
  const std::string before_value = {'\x07', '\0', static_cast<char>(type.size())};
  return absl::StrContains(headers, absl::StrCat(":event-type", before_value, type));
}

}  // namespace

absl::Status EventStreamMasker::Add(absl::string_view piece, bool last, std::string& out) {
  input_.append(piece.data(), piece.size());
  absl::string_view rest = input_;
  while (rest.size() >= kPreludeBytes) {
    const size_t size = ReadNumber(rest);
    const size_t headers_size = ReadNumber(rest.substr(kNumberBytes));
    if (size < kFramingBytes + headers_size || size > masking::DocumentMasker::kMaxValueBytes) {
      return absl::DataLossError("it is not a well-formed event stream");
    }
    if (rest.size() < size) break;
    // The new checksums must not vouch for a message that arrived damaged.
    if (Crc32(rest.substr(0, size - kNumberBytes)) !=
        ReadNumber(rest.substr(size - kNumberBytes))) {
      return absl::DataLossError("one of its events has a wrong checksum");
    }
    RETURN_IF_ERROR(AddMessage(
        rest.substr(kPreludeBytes, headers_size),
        rest.substr(kPreludeBytes + headers_size, size - kFramingBytes - headers_size), out));
    rest.remove_prefix(size);
  }
  input_.erase(0, input_.size() - rest.size());
  if (!last) return absl::OkStatus();
  return input_.empty() ? AddData("", /*last=*/true, out) : absl::DataLossError("it is cut short");
}

absl::Status EventStreamMasker::AddMessage(absl::string_view headers, absl::string_view payload,
                                           std::string& out) {
  // These are S3 Select's results, and a Lambda function's streamed reply.
  if (IsEvent(headers, "Records") || IsEvent(headers, "PayloadChunk")) {
    if (!data_) data_.emplace(values_.rules().finder(), masking::TextOptions());
    data_headers_ = std::string(headers);
    return AddData(payload, /*last=*/false, out);
  }
  if (!IsEvent(headers, "Cont") && !IsEvent(headers, "Progress")) {
    RETURN_IF_ERROR(AddData("", /*last=*/true, out));
  }
  const bool is_text = masking::DetectEncoding(payload) == masking::Encoding::kBytes;
  const std::optional<std::string> masked = is_text ? values_.Mask(payload, {}) : std::nullopt;
  AppendMessage(headers, masked ? *masked : payload, out);
  return absl::OkStatus();
}

absl::Status EventStreamMasker::AddData(absl::string_view payload, bool last, std::string& out) {
  if (!data_) return absl::OkStatus();
  std::string masked;
  RETURN_IF_ERROR(data_->Add(payload, last, masked));
  if (!masked.empty()) AppendMessage(data_headers_, masked, out);
  if (last) {
    masked_in_earlier_data_ += data_->count();
    data_.reset();
  }
  return absl::OkStatus();
}

uint64_t EventStreamMasker::count() const {
  return values_.count() + masked_in_earlier_data_ + (data_ ? data_->count() : 0);
}

size_t EventStreamMasker::held_bytes() const {
  return input_.size() + (data_ ? data_->held_bytes() : 0);
}

}  // namespace sandy::gateway

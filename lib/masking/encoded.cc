#include "lib/masking/encoded.h"

#include <algorithm>
#include <array>
#include <cstdlib>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#define ZLIB_CONST
#include <zlib.h>

#include "lib/masking/bytes.h"
#include "lib/masking/file_masker.h"

namespace sandy::masking {
namespace {

constexpr size_t kSampleCharacters = 16;
constexpr ByteSet kBase64("+/", /*alphanumeric=*/true);
constexpr ByteSet kSmall("abcdefghijklmnopqrstuvwxyz0123456789/", /*alphanumeric=*/false);
constexpr int kGzipFormat = MAX_WBITS + 16;
constexpr int kMemoryLevel = 8;  // zlib's default.

z_stream StreamOf(absl::string_view input) {
  return {.next_in = reinterpret_cast<const Bytef*>(input.data()),
          .avail_in = static_cast<uInt>(input.size())};
}

// A damaged stream gives what could be read of it.
absl::StatusOr<std::string> Gunzip(absl::string_view data, size_t& bytes_left) {
  z_stream stream = StreamOf(data);
  if (inflateInit2(&stream, kGzipFormat) != Z_OK) std::abort();
  const absl::Cleanup end = [&stream] { inflateEnd(&stream); };
  std::string text;
  std::array<char, 16 * kKiB> buffer;
  for (int state = Z_OK; state == Z_OK;) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    state = inflate(&stream, Z_NO_FLUSH);
    const size_t size = buffer.size() - stream.avail_out;
    if (size > bytes_left) return absl::OutOfRangeError("it inflates to too much");
    bytes_left -= size;
    text.append(buffer.data(), size);
    if (state == Z_STREAM_END && stream.avail_in > 0) state = inflateReset(&stream);
  }
  return text;
}

std::string Gzip(absl::string_view text) {
  z_stream stream = StreamOf(text);
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipFormat, kMemoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    std::abort();
  }
  const absl::Cleanup end = [&stream] { deflateEnd(&stream); };
  std::string data(deflateBound(&stream, text.size()), '\0');
  stream.next_out = reinterpret_cast<Bytef*>(data.data());
  stream.avail_out = data.size();
  if (deflate(&stream, Z_FINISH) != Z_STREAM_END) std::abort();
  data.resize(stream.total_out);
  return data;
}

}  // namespace

bool MayBePacked(absl::string_view value) {
  if (value.size() < kSampleCharacters) return false;
  const absl::string_view sample = value.substr(0, kSampleCharacters);
  // Most values stop here: base64 of text mixes capitals with small letters.
  if (kBase64.Span(sample) < sample.size() || kSmall.Span(sample) == sample.size()) return false;
  std::string start;
  if (absl::StartsWith(sample, kGzipInBase64)) return true;
  if (!absl::Base64Unescape(sample, &start)) return false;
  // Allow three unprintable bytes, for a byte order mark or a colour code.
  return std::ranges::count_if(
             start, [](char c) { return !absl::ascii_isprint(c) && !absl::ascii_isspace(c); }) <= 3;
}

absl::StatusOr<std::optional<Unpacked>> Unpack(absl::string_view value, size_t& bytes_left) {
  Unpacked unpacked = {.was_gzipped = absl::StartsWith(value, kGzipInBase64)};
  if (!absl::Base64Unescape(value, &unpacked.text)) return std::nullopt;
  if (unpacked.was_gzipped) {
    absl::StatusOr<std::string> text = Gunzip(unpacked.text, bytes_left);
    if (!text.ok()) return text.status();
    unpacked.text = *std::move(text);
  }
  if (DetectEncoding(unpacked.text) != Encoding::kBytes) return std::nullopt;
  return unpacked;
}

std::string Pack(const Unpacked& unpacked) {
  return absl::Base64Escape(unpacked.was_gzipped ? Gzip(unpacked.text) : unpacked.text);
}

}  // namespace sandy::masking

#include "gateway/net/dns.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

namespace sandy::gateway {
namespace {

template <size_t kSize>
constexpr absl::string_view Bytes(const char (&literal)[kSize]) {
  return {literal, kSize - 1};
}

// RFC 1035, section 4.1.
constexpr size_t kHeaderBytes = 12;
constexpr size_t kMaxLabelBytes = 63;
constexpr size_t kMaxNameBytes = 255;
constexpr int kResponseAndOpcodeBits = 0xF8;
constexpr int kAuthoritativeResponse = 0x84;
constexpr int kRecursionDesired = 0x01;
constexpr int kRecursionAvailable = 0x80;
constexpr char kNoError = 0;
constexpr char kNoSuchName = 3;
constexpr absl::string_view kOne = Bytes("\0\1");
constexpr absl::string_view kZero = Bytes("\0\0");
constexpr absl::string_view kTypeAClassIn = Bytes("\0\1\0\1");
// The question's name by pointer, type A, class IN, 60 seconds, and the length of an address.
constexpr absl::string_view kRecordStart = Bytes("\xC0\x0C\0\1\0\1\0\0\0\x3C\0\4");

}  // namespace

std::optional<DnsQuery> DnsQuery::Parse(absl::string_view packet) {
  if (packet.size() < kHeaderBytes || (packet[2] & kResponseAndOpcodeBits) != 0 ||
      packet.substr(4, 2) != kOne) {
    return std::nullopt;
  }
  DnsQuery query;
  const absl::string_view question = packet.substr(kHeaderBytes);
  size_t at = 0;
  while (true) {
    if (at >= question.size() || at >= kMaxNameBytes) return std::nullopt;
    const size_t length = static_cast<unsigned char>(question[at++]);
    if (length == 0) break;
    if (length > kMaxLabelBytes) return std::nullopt;
    // A dot inside a label must not pass for the boundary between two.
    absl::StrAppend(&query.name_, query.name_.empty() ? "" : ".",
                    absl::StrReplaceAll(question.substr(at, length), {{".", "\\."}}));
    at += length;
  }
  if (question.size() - at < kTypeAClassIn.size()) return std::nullopt;
  absl::AsciiStrToLower(&query.name_);
  query.header_ = std::string(packet.substr(0, kHeaderBytes));
  query.question_ = std::string(question.substr(0, at + kTypeAClassIn.size()));
  return query;
}

std::string DnsQuery::AddressAnswer(uint32_t address) const {
  if (!absl::EndsWith(question_, kTypeAClassIn)) return Answer(kNoError, "");
  std::string record(kRecordStart);
  for (const int shift : {24, 16, 8, 0}) record += static_cast<char>(address >> shift);
  return Answer(kNoError, record);
}

std::string DnsQuery::NoSuchNameAnswer() const { return Answer(kNoSuchName, ""); }

std::string DnsQuery::Answer(char code, absl::string_view record) const {
  std::string packet = header_.substr(0, 2);
  packet += static_cast<char>(kAuthoritativeResponse | (header_[2] & kRecursionDesired));
  packet += static_cast<char>(kRecursionAvailable | code);
  absl::StrAppend(&packet, kOne, record.empty() ? kZero : kOne, kZero, kZero, question_, record);
  return packet;
}

}  // namespace sandy::gateway

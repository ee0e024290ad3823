#include "lib/masking/cbor_masker.h"

#include "lib/base/status.h"

namespace sandy::masking {
namespace {

enum Major : uint8_t { kBytes = 2, kText = 3, kArray = 4, kMap = 5, kTag = 6, kSimple = 7 };

constexpr uint8_t kOneByteFollows = 24;
constexpr uint8_t kEightBytesFollow = 27;
constexpr uint8_t kIndefinite = 31;

absl::Status MalformedCbor() { return absl::DataLossError("it is not well-formed CBOR"); }

// The start of an item.
struct ItemHead {
  uint8_t major = 0;
  bool is_indefinite = false;
  uint64_t argument = 0;
  size_t size = 0;  // Zero if the input ends inside it.

  bool IsBreak() const { return major == kSimple && is_indefinite; }
};

absl::StatusOr<ItemHead> ReadHead(absl::string_view input) {
  if (input.empty()) return ItemHead();
  const auto first = static_cast<uint8_t>(input[0]);
  const uint8_t minor = first & 0x1F;
  ItemHead head = {static_cast<uint8_t>(first >> 5), minor == kIndefinite, minor, 1};
  if (head.is_indefinite && (head.major < kBytes || head.major == kTag)) return MalformedCbor();
  if (head.is_indefinite || minor < kOneByteFollows) return head;
  if (minor > kEightBytesFollow) return MalformedCbor();
  head.size += size_t{1} << (minor - kOneByteFollows);
  if (input.size() < head.size) return ItemHead();
  head.argument = 0;
  for (const char byte : input.substr(1, head.size - 1)) {
    head.argument = head.argument << 8 | static_cast<uint8_t>(byte);
  }
  return head;
}

// The size of the string at the front of `input`, or zero if it is unfinished. A string may come in
// chunks, whose content is appended to `content` if that is given.
absl::StatusOr<size_t> ReadString(absl::string_view input, std::string* content) {
  ASSIGN_OR_RETURN(const ItemHead outer, ReadHead(input));
  for (size_t at = outer.is_indefinite ? 1 : 0;;) {
    ASSIGN_OR_RETURN(const ItemHead chunk, ReadHead(input.substr(at)));
    if (chunk.size == 0) return 0;
    at += chunk.size;
    if (chunk.IsBreak()) return at;
    if (chunk.major != outer.major || chunk.is_indefinite) return MalformedCbor();
    if (chunk.argument > input.size() - at) return 0;
    if (content != nullptr) content->append(input.data() + at, chunk.argument);
    at += chunk.argument;
    if (!outer.is_indefinite) return at;
  }
}

}  // namespace

absl::Status CborMasker::Read(absl::string_view& input, bool /*last*/) {
  while (!input.empty()) {
    ASSIGN_OR_RETURN(const size_t size, ReadItem(input));
    if (size == 0) break;
    input.remove_prefix(size);
  }
  return absl::OkStatus();
}

absl::StatusOr<size_t> CborMasker::ReadItem(absl::string_view input) {
  ASSIGN_OR_RETURN(const ItemHead head, ReadHead(input));
  if (head.size == 0 || head.major == kTag) return head.size;
  Container* const outer = containers_.empty() ? nullptr : &containers_.back();
  if (head.IsBreak()) {
    if (outer == nullptr || outer->is_counted || outer->has_name) return MalformedCbor();
    containers_.pop_back();
    Close();
    EndItem();
    return head.size;
  }
  size_t size = head.size;
  if (head.major == kBytes || head.major == kText) {
    ASSIGN_OR_RETURN(size, ReadString(input, nullptr));
    if (size == 0) return 0;
  }
  const absl::string_view token = input.substr(0, size);
  // Decode gets a chunked string with its framing, and recognises it by the final break byte
  // (0xFF), which never ends UTF-8 text.
  const absl::string_view raw = head.is_indefinite ? token : token.substr(head.size);
  if (outer == nullptr || !outer->is_map) {
    NoName();
  } else if (!outer->has_name) {
    if (head.major != kText) return MalformedCbor();
    Name(Decode(raw, name_storage_));
    outer->has_name = true;
    return size;
  }
  if ((head.major == kArray || head.major == kMap) && (head.is_indefinite || head.argument > 0)) {
    RETURN_IF_ERROR(Open());
    containers_.push_back({head.major == kMap, !head.is_indefinite, head.argument});
    return size;
  }
  if (head.major == kText) Text(token, raw);
  EndItem();
  return size;
}

// Finishing an item can complete its container, which can complete the enclosing one, and so on.
void CborMasker::EndItem() {
  while (!containers_.empty()) {
    Container& container = containers_.back();
    container.has_name = false;
    if (!container.is_counted || --container.left > 0) return;
    containers_.pop_back();
    Close();
  }
}

absl::string_view CborMasker::Decode(absl::string_view raw, std::string& storage) const {
  if (raw.size() < 2 || raw.front() != '\x7F' || raw.back() != '\xFF') return raw;
  storage.clear();
  return ReadString(raw, &storage).value_or(0) == raw.size() ? storage : raw;
}

std::string CborMasker::Encode(absl::string_view text) const {
  constexpr uint8_t kFourBytesFollow = 26;
  std::string token(1, static_cast<char>(kText << 5 | kFourBytesFollow));
  for (const int shift : {24, 16, 8, 0}) token += static_cast<char>(text.size() >> shift);
  return token.append(text.data(), text.size());
}

}  // namespace sandy::masking

// RFC 8949. nlohmann/json's reader does not serve here: its event interface rejects the tags of
// timestamps, and it recurses without a bound on tags and on chunked strings.

#include <cstdint>
#include <optional>
#include <vector>

#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "gateway/aws/documents.h"

namespace sandy::gateway {
namespace {

enum Type : uint8_t { kUnsigned, kNegative, kBytes, kText, kArray, kMap, kTag, kSimple };

constexpr uint64_t kFalse = 20;
constexpr uint64_t kTrue = 21;

// What starts each item.
struct ItemHead {
  Type type = kUnsigned;
  std::optional<uint64_t> argument;  // A value or a length. Unset for indefinite length.
  bool is_float = false;
};

class CborReader {
 public:
  CborReader(absl::string_view bytes, const FieldVisitor& visit) : rest_(bytes), visit_(visit) {}

  bool Read() { return ReadItem(0) && rest_.empty(); }

 private:
  std::optional<ItemHead> ReadHead() {
    if (rest_.empty()) return std::nullopt;
    const auto first = static_cast<uint8_t>(rest_.front());
    rest_.remove_prefix(1);
    const auto type = static_cast<Type>(first >> 5U);
    const unsigned info = first & 0x1FU;
    if (info < 24) return ItemHead{type, info};
    if (info == 31 && type >= kBytes && type <= kMap) return ItemHead{type, std::nullopt};
    const size_t size = size_t{1} << (info - 24);
    if (info > 27 || size > rest_.size()) return std::nullopt;
    uint64_t argument = 0;
    for (const char c : rest_.substr(0, size)) argument = argument << 8U | static_cast<uint8_t>(c);
    rest_.remove_prefix(size);
    return ItemHead{type, argument, type == kSimple && size > 1};
  }

  bool ReadBreak() { return absl::ConsumePrefix(&rest_, "\xFF"); }

  bool ReadChunk(uint64_t size, std::string& text) {
    if (size > rest_.size()) return false;
    text.append(rest_.data(), size);
    rest_.remove_prefix(size);
    return true;
  }

  bool ReadString(const ItemHead& head, std::string& text) {
    if (head.argument) return ReadChunk(*head.argument, text);
    while (!ReadBreak()) {
      const std::optional<ItemHead> chunk = ReadHead();
      if (!chunk || chunk->type != head.type || !chunk->argument) return false;
      if (!ReadChunk(*chunk->argument, text)) return false;
    }
    return true;
  }

  bool ReadMember(size_t depth) {
    const std::optional<ItemHead> head = ReadHead();
    std::string key;
    if (!head || head->type != kText || !ReadString(*head, key)) return false;
    visit_({.path = path_, .value = key, .is_key = true});
    path_.push_back(FieldName(key));
    const bool read = ReadItem(depth);
    path_.pop_back();
    return read;
  }

  bool ReadContainer(const ItemHead& head, size_t depth) {
    for (uint64_t count = 0; head.argument ? count < *head.argument : !ReadBreak(); ++count) {
      if (!(head.type == kMap ? ReadMember(depth) : ReadItem(depth))) return false;
    }
    return true;
  }

  bool ReadItem(size_t depth) {
    const std::optional<ItemHead> head = ReadHead();
    if (!head || depth > kMaxDocumentDepth) return false;
    std::string text;
    switch (head->type) {
      case kArray:
      case kMap:
        return ReadContainer(*head, depth + 1);
      case kTag:
        return ReadItem(depth + 1);
      // A lenient server could take bytes where it expects text.
      case kBytes:
      case kText:
        if (!ReadString(*head, text)) return false;
        break;
      case kUnsigned:
        text = absl::StrCat(*head->argument);
        break;
      case kNegative:
        break;
      case kSimple:
        if (head->is_float) break;
        if (head->argument != kFalse && head->argument != kTrue) return true;
        text = head->argument == kTrue ? "true" : "false";
        break;
    }
    visit_({.path = path_, .value = text});
    return true;
  }

  absl::string_view rest_;
  const FieldVisitor& visit_;
  std::vector<std::string> path_;
};

}  // namespace

absl::Status ReadCbor(absl::string_view bytes, const FieldVisitor& visit) {
  if (CborReader(bytes, visit).Read()) return absl::OkStatus();
  return absl::InvalidArgumentError("it is not well-formed CBOR, or is nested too deeply");
}

}  // namespace sandy::gateway

#include "lib/mcp/framer.h"

#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

namespace sandy::mcp {
namespace {

constexpr size_t kMaxMemberBytes = 512;

}  // namespace

void IdScanner::Add(absl::string_view bytes) {
  for (const char c : bytes) {
    if (in_string_) {
      in_string_ = escaped_ || c != '"';
      escaped_ = !escaped_ && c == '\\';
    } else if (depth_ == 0) {
      if (c == '{' || c == '[') depth_ = 1;
      continue;
    } else if (depth_ == 1 && (c == ',' || c == '}' || c == ']')) {
      EndMember();
      if (c != ',') depth_ = 0;
      continue;
    } else if (absl::ascii_isspace(c)) {
      continue;
    } else if (c == '{' || c == '[') {
      ++depth_;
    } else if (c == '}' || c == ']') {
      --depth_;
    } else {
      in_string_ = c == '"';
    }
    if (member_.size() < kMaxMemberBytes) member_.push_back(c);
  }
}

void IdScanner::EndMember() {
  if (absl::string_view value = member_; absl::ConsumePrefix(&value, "\"id\":")) {
    ++ids_;
    id_ = member_.size() < kMaxMemberBytes ? std::string(value) : "";
  }
  member_.clear();
}

std::vector<Frame> Framer::Add(absl::string_view bytes) {
  std::vector<Frame> frames;
  while (true) {
    const size_t end = bytes.find('\n');
    const absl::string_view piece = bytes.substr(0, end);
    scanner_.Add(piece);
    if (frame_.oversized || frame_.text.size() + piece.size() > max_bytes_) {
      frame_ = {.oversized = true};
    } else {
      absl::StrAppend(&frame_.text, piece);
    }
    if (end == absl::string_view::npos) return frames;

    Frame frame = std::exchange(frame_, {});
    frame.id = std::exchange(scanner_, {}).id();
    if (frame.oversized || !absl::StripAsciiWhitespace(frame.text).empty()) {
      frames.push_back(std::move(frame));
    }
    bytes.remove_prefix(end + 1);
  }
}

}  // namespace sandy::mcp

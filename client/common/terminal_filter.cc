#include "client/common/terminal_filter.h"

#include <utility>

#include <absl/strings/match.h>

#include "lib/base/text.h"

namespace sandy::client {
namespace {

constexpr unsigned char kEscape = 0x1B;
constexpr unsigned char kDelete = 0x7F;
// In UTF-8, the C1 controls U+0080 to U+009F are this byte followed by their own code. Only the
// control itself is dropped, and it starts no escape sequence: these mostly come from text that was
// decoded wrongly, so what follows is data.
constexpr unsigned char kC1Lead = 0xC2;
constexpr unsigned char kC1Last = 0x9F;

// How many bytes at the end may be the start of a character.
size_t PartialBytes(absl::string_view bytes) {
  for (size_t held = 1; held <= 3 && held <= bytes.size(); ++held) {
    const auto byte = static_cast<unsigned char>(bytes[bytes.size() - held]);
    if (byte < 0x80) return 0;
    if (byte < 0xC0) continue;
    const size_t needed = byte < 0xE0 ? 2 : byte < 0xF0 ? 3 : 4;
    return held < needed ? held : 0;
  }
  return 0;
}

}  // namespace

std::string TerminalFilter::Add(absl::string_view bytes) {
  std::string whole = std::move(partial_);
  whole.append(bytes.data(), bytes.size());
  const size_t complete = whole.size() - PartialBytes(whole);
  partial_ = whole.substr(complete);
  whole.resize(complete);
  return Filter(whole);
}

std::string TerminalFilter::Finish() { return Filter(std::exchange(partial_, "")); }

std::string TerminalFilter::Filter(absl::string_view bytes) {
  const std::string valid = ToValidUtf8(bytes);
  std::string text;
  text.reserve(valid.size());
  for (size_t i = 0; i < valid.size(); ++i) {
    const auto byte = static_cast<unsigned char>(valid[i]);
    if (byte == kC1Lead && static_cast<unsigned char>(valid[i + 1]) <= kC1Last) {
      state_ = State::kText;
      ++i;
    } else if (byte < ' ' || byte == kDelete) {
      Control(byte, text);
    } else if (!InSequence(byte)) {
      text.push_back(valid[i]);
    }
  }
  return text;
}

// The grammar is ECMA-48's.
bool TerminalFilter::InSequence(unsigned char byte) {
  const State state = std::exchange(state_, State::kText);
  if (state == State::kString) {
    state_ = state;
    return true;
  }
  if (state == State::kText || state == State::kAfterReturn || byte > kDelete) return false;
  if (state == State::kParameters) {
    if (byte < '@') state_ = state;
  } else if (byte < '0') {
    state_ = State::kIntermediate;
  } else if (state == State::kEscape && byte == '[') {
    state_ = State::kParameters;
  } else if (state == State::kEscape && absl::StrContains("]PX^_", static_cast<char>(byte))) {
    state_ = State::kString;
  }
  return true;
}

// Any control ends a sequence, so one that is never closed hides no more than the rest of its line.
void TerminalFilter::Control(unsigned char code, std::string& text) {
  const State state = std::exchange(state_, State::kText);
  if (code == kEscape) {
    state_ = State::kEscape;
  } else if (code == '\r') {
    state_ = State::kAfterReturn;
    text.push_back('\n');
  } else if (code == '\t' || (code == '\n' && state != State::kAfterReturn)) {
    text.push_back(static_cast<char>(code));
  }
}

std::string StripEscapes(absl::string_view bytes) {
  TerminalFilter filter;
  std::string text = filter.Add(bytes);
  return text += filter.Finish();
}

}  // namespace sandy::client

#pragma once

#include <string>

#include <absl/strings/string_view.h>

namespace sandy::client {

// Turns a stream of untrusted bytes into valid UTF-8 that cannot command a terminal. Escape
// sequences and control characters are dropped, except tab and newline; a carriage return, which
// could overwrite earlier text, ends the line. The result does not depend on where chunks are cut.
class TerminalFilter {
 public:
  std::string Add(absl::string_view bytes);
  // Returns the bytes that were held back as a possibly incomplete character.
  std::string Finish();

 private:
  enum class State { kText, kAfterReturn, kEscape, kIntermediate, kParameters, kString };

  std::string Filter(absl::string_view bytes);
  // Whether `byte` is part of an escape sequence that has begun.
  bool InSequence(unsigned char byte);
  void Control(unsigned char code, std::string& text);

  State state_ = State::kText;
  std::string partial_;
};

// The same for a whole text.
std::string StripEscapes(absl::string_view bytes);

}  // namespace sandy::client

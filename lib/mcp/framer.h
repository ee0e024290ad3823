#pragma once

#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace sandy::mcp {

// Finds the "id" of a JSON object that streams past, in constant memory. With it, a request that is
// too large or too deep to parse still gets an answer that its sender can match.
class IdScanner {
 public:
  void Add(absl::string_view bytes);

  // The id as JSON text. Empty unless there was exactly one, and it was short.
  std::string id() const { return ids_ == 1 ? id_ : ""; }

 private:
  void EndMember();

  size_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
  std::string member_;  // The start of the top-level member being read, less spaces.
  std::string id_;
  size_t ids_ = 0;
};

struct Frame {
  std::string text;  // Empty if oversized.
  bool oversized = false;
  std::string id;  // From IdScanner.

  bool operator==(const Frame&) const = default;
};

// Splits a byte stream into lines, skipping blank ones. It never holds more than `max_bytes`.
class Framer {
 public:
  explicit Framer(size_t max_bytes) : max_bytes_(max_bytes) {}

  std::vector<Frame> Add(absl::string_view bytes);
  // Takes a last line that has no newline.
  std::vector<Frame> Finish() { return Add("\n"); }

 private:
  const size_t max_bytes_;
  Frame frame_;
  IdScanner scanner_;
};

}  // namespace sandy::mcp

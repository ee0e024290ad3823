// Names that come from callers, parsed once into types that cannot be invalid. A failure is
// INVALID_ARGUMENT and states the rule.
#pragma once

#include <string>

#include "lib/base/status.h"

namespace sandy {

// Lower-case words joined by hyphens, such as "calm-otter-ridge". Safe as one path component.
class SessionName {
 public:
  static absl::StatusOr<SessionName> Parse(absl::string_view text);
  const std::string& str() const { return text_; }

 private:
  explicit SessionName(absl::string_view text) : text_(text) {}
  std::string text_;
};

// A relative path that stays inside scripts/: valid UTF-8, with no empty, "." or ".." component, no
// backslash and no control character. A leading "./" is dropped.
class ScriptPath {
 public:
  static absl::StatusOr<ScriptPath> Parse(absl::string_view text);
  const std::string& str() const { return text_; }

 private:
  explicit ScriptPath(absl::string_view text) : text_(text) {}
  std::string text_;
};

// An AWS profile's name: any that can stand between the brackets of a section of an INI file.
class ProfileName {
 public:
  static absl::StatusOr<ProfileName> Parse(absl::string_view text);
  const std::string& str() const { return text_; }

 private:
  explicit ProfileName(absl::string_view text) : text_(text) {}
  std::string text_;
};

// An AWS region, such as "eu-central-1".
class Region {
 public:
  static absl::StatusOr<Region> Parse(absl::string_view text);
  static Region Default() { return Region("us-west-2"); }
  const std::string& str() const { return text_; }

 private:
  explicit Region(absl::string_view text) : text_(text) {}
  std::string text_;
};

}  // namespace sandy

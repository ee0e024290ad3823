#pragma once

#include <string>

#include "lib/base/status.h"

namespace sandy {

// The name to save a script under.
class CacheName {
 public:
  static absl::StatusOr<CacheName> Parse(absl::string_view given);

  const std::string& given() const { return given_; }
  // The name's ScriptSlug, with ".ts" appended.
  const std::string& str() const { return name_; }

 private:
  CacheName(absl::string_view given, std::string name) : given_(given), name_(std::move(name)) {}
  std::string given_;
  std::string name_;
};

}  // namespace sandy

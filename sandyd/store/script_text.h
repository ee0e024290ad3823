// The names and descriptions of cached scripts. Pure functions.
#pragma once

#include <string>
#include <vector>

#include "lib/base/status.h"

namespace sandy {

// The name to save a script under.
class CacheName {
 public:
  static absl::StatusOr<CacheName> Parse(absl::string_view given);

  const std::string& given() const { return given_; }
  // The name in lower case, with each run of non-alphanumeric ASCII replaced by a hyphen, and ".ts"
  // appended.
  const std::string& str() const { return name_; }

 private:
  CacheName(absl::string_view given, std::string name) : given_(given), name_(std::move(name)) {}
  std::string given_;
  std::string name_;
};

// Returns up to five of `names` that resemble `asked`, closest first.
std::vector<std::string> NearNames(absl::string_view asked, const std::vector<std::string>& names);

}  // namespace sandy

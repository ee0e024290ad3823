#pragma once

#include <optional>
#include <string>

#include "sandy/v1/sandy.pb.h"
#include "sandyd/store/script_cache.h"

namespace sandy {

// A well-formed snippet, with its code fetched if that was cached.
struct ValidatedSnippet {
  static absl::StatusOr<ValidatedSnippet> Parse(const v1::Snippet& snippet, uid_t owner,
                                                ScriptCache& cache);

  std::string code;
  std::optional<std::string> tests;
  std::string cached;  // The name that `code` was found under.
  std::optional<CacheName> save_as;
};

}  // namespace sandy

#include "sandyd/runs/snippet.h"

#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"

namespace sandy {

absl::StatusOr<ValidatedSnippet> ValidatedSnippet::Parse(const v1::Snippet& snippet, uid_t owner,
                                                         ScriptCache& cache) {
  const bool from_cache = !snippet.cached().empty();
  if (snippet.has_code() && from_cache) {
    return absl::InvalidArgumentError("give code or cached, not both");
  }
  if (!snippet.has_code() && !from_cache && !snippet.has_tests()) {
    return absl::InvalidArgumentError("give code or cached");
  }
  if (!snippet.has_code() && !snippet.save_as().empty()) {
    return absl::InvalidArgumentError("scriptName names new code, so it needs code");
  }
  if (snippet.code().size() > kMaxScriptBytes || snippet.tests().size() > kMaxScriptBytes) {
    return absl::OutOfRangeError(
        absl::StrCat("code and tests each have a limit of ", kMaxScriptBytes, " bytes"));
  }

  ValidatedSnippet validated = {.code = snippet.code()};
  if (snippet.has_tests()) validated.tests = snippet.tests();
  if (from_cache) {
    ASSIGN_OR_RETURN(const v1::CachedScript script, cache.Find(owner, snippet.cached()));
    validated.code = script.code();
    validated.cached = script.name();
  }
  if (!snippet.save_as().empty()) {
    ASSIGN_OR_RETURN(const CacheName name, CacheName::Parse(snippet.save_as()));
    RETURN_IF_ERROR(cache.CheckRoom(owner, name, validated.code.size()));
    validated.save_as = name;
  }
  return validated;
}

}  // namespace sandy

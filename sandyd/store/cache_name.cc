#include "sandyd/store/cache_name.h"

#include <absl/strings/str_cat.h>

#include "lib/base/script_name.h"
#include "lib/base/text.h"

namespace sandy {

absl::StatusOr<CacheName> CacheName::Parse(absl::string_view given) {
  if (given.size() <= kMaxScriptNameBytes && Printable(given) == given) {
    if (const std::string slug = ScriptSlug(given); !slug.empty())
      return CacheName(given, slug + ".ts");
  }
  return absl::InvalidArgumentError(absl::StrCat("invalid scriptName ", Quote(given),
                                                 ": use words such as \"list-pods\", in at ",
                                                 "most ", kMaxScriptNameBytes, " bytes"));
}

}  // namespace sandy

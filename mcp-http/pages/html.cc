#include "mcp-http/pages/html.h"

#include <absl/strings/str_replace.h>

#include "lib/base/text.h"

namespace sandy::front::pages {

std::string Html::Rendered(absl::string_view text) {
  return absl::StrReplaceAll(
      Printable(text),
      {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}});
}

}  // namespace sandy::front::pages

#include "sandyd/secrets/command_notes.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy {
namespace {

constexpr size_t kMaxNotesBytes = 2 * kKiB;

}  // namespace

std::string NotesForLog(const Captured& printed, const std::vector<std::string>& keys,
                        const MaskText& mask) {
  absl::string_view notes = printed.err;
  // Drop the last word of truncated output, since it may be part of a secret that masking would not
  // recognise.
  if (printed.err_is_cut) notes = notes.substr(0, notes.find_last_of(" \t\n") + 1);
  const absl::StatusOr<std::string> masked = mask(std::string(notes), keys);
  if (!masked.ok()) return "its stderr is withheld: " + Message(masked.status());
  const std::string line = Printable(absl::StripAsciiWhitespace(*masked));
  const absl::string_view shown = Utf8Prefix(line, kMaxNotesBytes);
  return absl::StrCat(shown, printed.err_is_cut || shown.size() < line.size() ? " [cut]" : "");
}

}  // namespace sandy

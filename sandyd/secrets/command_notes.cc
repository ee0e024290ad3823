#include "sandyd/secrets/command_notes.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "lib/base/text.h"
#include "lib/masking/known_secrets.h"

namespace sandy {
namespace {

constexpr size_t kMaxNotesBytes = 2 * kKiB;

}  // namespace

std::string NotesForLog(const Captured& printed, std::vector<std::string> keys) {
  masking::Rules rules;
  masking::Findings on_stdout(printed.out);
  rules.finder().Find(on_stdout);
  for (const masking::Findings::Secret& secret : std::move(on_stdout).Sorted()) {
    keys.push_back(printed.out.substr(secret.begin, secret.end - secret.begin));
  }
  absl::string_view notes = printed.err;
  // The last word may be the start of a secret, which could no longer be recognised.
  if (printed.err_is_cut) notes = notes.substr(0, notes.find_last_of(" \t\n") + 1);
  const std::string masked =
      masking::MaskWholeText(masking::KnownSecrets(keys).Mask(notes).text, rules).text;
  const std::string line = Printable(absl::StripAsciiWhitespace(masked));
  const absl::string_view shown = Utf8Prefix(line, kMaxNotesBytes);
  return absl::StrCat(shown, printed.err_is_cut || shown.size() < line.size() ? " [cut]" : "");
}

}  // namespace sandy

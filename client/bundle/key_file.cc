#include "client/bundle/key_file.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::bundle {
namespace {

constexpr absl::string_view kPemBegin = "-----BEGIN PUBLIC KEY-----";
constexpr absl::string_view kPemEnd = "-----END PUBLIC KEY-----";

bool IsInComment(absl::string_view before) {
  const absl::string_view line = before.substr(before.rfind('\n') + 1);
  const size_t first = line.find_first_not_of(" \t\xEF\xBB\xBF\xFF\xFE");
  return first != absl::string_view::npos && line[first] == '#';
}

}  // namespace

absl::StatusOr<evidence::PublicKeys> ParseKeyFile(absl::string_view bytes) {
  if (absl::StrContains(bytes, "PK\3\4")) {
    return absl::InvalidArgumentError(
        "it is a zip, and a key inside a bundle is never trusted; ask the host's operator for the "
        "output of `sandyctl key show`");
  }
  std::string text(bytes);
  std::erase(text, '\0');
  std::string pem;
  absl::string_view before;
  bool is_first = true;
  for (const absl::string_view part : absl::StrSplit(text, kPemBegin)) {
    const size_t end = part.find(kPemEnd);
    if (!std::exchange(is_first, false) && end != absl::string_view::npos && !IsInComment(before)) {
      std::string base64 =
          absl::StrReplaceAll(part.substr(0, end), {{"\\n", ""}, {"\\r", ""}, {"\xC2\xA0", ""}});
      std::erase_if(base64, [](char c) { return absl::StrContains(" \t\r\n>", c); });
      // One block that is no key must not hide those after it.
      const std::string block = absl::StrCat(kPemBegin, "\n", base64, "\n", kPemEnd, "\n");
      if (evidence::PublicKeys::Parse(block).ok()) pem += block;
    }
    before = part;
  }
  return evidence::PublicKeys::Parse(pem);
}

absl::StatusOr<evidence::PublicKeys> ReadKeyFile(const std::string& path) {
  const absl::StatusOr<std::string> bytes = ReadFile(path, 1 * kMiB);
  absl::StatusOr<evidence::PublicKeys> keys = bytes.ok() ? ParseKeyFile(*bytes) : bytes.status();
  if (keys.ok()) return keys;
  return WithCode(absl::StatusCode::kInvalidArgument,
                  Annotate(keys.status(), "cannot use the key file " + Printable(path)));
}

}  // namespace sandy::bundle

#include "sandyd/servers/failure.h"

#include <absl/strings/cord.h>
#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy {
namespace {

constexpr absl::string_view kWords = "sandy/server-words";
constexpr size_t kMaxWordsBytes = 8 * kKiB;

}  // namespace

absl::Status WithServerWords(absl::Status failure, absl::string_view words) {
  failure.SetPayload(kWords, absl::Cord(Displayable(Utf8Prefix(words, kMaxWordsBytes))));
  return failure;
}

std::string ServerWords(const absl::Status& failure) {
  return std::string(failure.GetPayload(kWords).value_or(absl::Cord()));
}

std::string FullDetail(const absl::Status& failure) {
  const std::string words = ServerWords(failure);
  return absl::StrCat(Displayable(failure.message()), words.empty() ? "" : ": ", words);
}

}  // namespace sandy

#include "sandyd/mcp_servers/failure.h"

#include <absl/strings/cord.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy {
namespace {

constexpr absl::string_view kWords = "sandy/server-words";
constexpr absl::string_view kMasked = "sandy/masked-in-words";
constexpr size_t kMaxWordsBytes = 8 * kKiB;

}  // namespace

absl::Status WithServerErrorText(absl::Status failure, absl::string_view words, uint64_t masked) {
  failure.SetPayload(kMasked, absl::Cord(absl::StrCat(masked)));
  failure.SetPayload(kWords, absl::Cord(Displayable(Utf8Prefix(words, kMaxWordsBytes))));
  return failure;
}

absl::Status WithErrorTextOf(const absl::Status& cause, absl::Status failure) {
  return WithServerErrorText(std::move(failure), ServerErrorText(cause), MaskedInErrorText(cause));
}

uint64_t MaskedInErrorText(const absl::Status& failure) {
  uint64_t count = 0;
  const std::string digits(failure.GetPayload(kMasked).value_or(absl::Cord()));
  return absl::SimpleAtoi(digits, &count) ? count : 0;
}

std::string ServerErrorText(const absl::Status& failure) {
  return std::string(failure.GetPayload(kWords).value_or(absl::Cord()));
}

std::string FullDetail(const absl::Status& failure) {
  const std::string words = ServerErrorText(failure);
  return absl::StrCat(Displayable(failure.message()), words.empty() ? "" : ": ", words);
}

}  // namespace sandy

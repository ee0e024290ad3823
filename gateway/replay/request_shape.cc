#include "gateway/replay/request_shape.h"

#include <re2/re2.h>

#include <algorithm>
#include <iterator>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "gateway/recording/masked_request.h"

namespace sandy::gateway {
namespace {

constexpr ptrdiff_t kDigitsOfTime = 4;
constexpr size_t kRandomTokenBytes = 16;

bool IsInWord(char c) { return absl::ascii_isalnum(c) || absl::StrContains("-_.:%", c); }

bool MayVary(absl::string_view word) {
  const ptrdiff_t digits = std::ranges::count_if(word, absl::ascii_isdigit);
  if (digits < kDigitsOfTime && (digits == 0 || word.size() < kRandomTokenBytes)) return false;
  // These have many digits, but name a target: an ARN, an account, and an id such as "i-0a1b2c3d".
  static const RE2 target("arn:.*|[0-9]{12}|[a-z]+-([0-9a-f]{8}|[0-9a-f]{17})");
  return !RE2::FullMatch({word.data(), word.size()}, target);
}

void AddWords(absl::string_view text, RequestShape& shape) {
  while (!text.empty()) {
    const size_t size = std::ranges::find_if_not(text, IsInWord) - text.begin();
    const absl::string_view word = text.substr(0, std::max<size_t>(size, 1));
    const bool may_vary = MayVary(word);
    if (may_vary) shape.details.emplace_back(word);
    absl::StrAppend(&shape.outline, may_vary ? "\x01" : word);
    text.remove_prefix(word.size());
  }
}

}  // namespace

RequestShape RequestShape::Of(absl::string_view request) {
  using Parts = std::pair<absl::string_view, absl::string_view>;
  const Parts head_and_body = absl::StrSplit(request, absl::MaxSplits("\n\n", 1));
  const Parts url_and_headers = absl::StrSplit(head_and_body.first, absl::MaxSplits('\n', 1));
  const absl::string_view url = url_and_headers.first;
  const absl::string_view origin = url.substr(0, url.find('/', url.find("//") + 2));

  RequestShape shape = {.outline = std::string(origin)};
  AddWords(url.substr(origin.size()), shape);
  for (const absl::string_view line : absl::StrSplit(url_and_headers.second, '\n')) {
    const absl::string_view name = line.substr(0, line.find(':'));
    if (name == kIdentityHeader) {
      shape.identity = std::string(line);
    } else if (name == "x-amz-target" || name == "x-amz-copy-source" || name == "accept" ||
               name == "range") {
      absl::StrAppend(&shape.outline, "\n", line);
    } else {
      shape.details.emplace_back(line);
    }
  }
  shape.outline += "\n\n";
  AddWords(head_and_body.second, shape);
  std::ranges::sort(shape.details);
  return shape;
}

size_t RequestShape::Likeness(const RequestShape& other) const {
  std::vector<absl::string_view> common;
  std::set_intersection(details.begin(), details.end(), other.details.begin(), other.details.end(),
                        std::back_inserter(common));
  return common.size();
}

}  // namespace sandy::gateway

#include "gateway/filters/mask_texts.h"

#include <unistd.h>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "gateway/filters/masking_rules.h"
#include "lib/base/file.h"
#include "lib/masking/known_secrets.h"

namespace sandy::gateway {
namespace {

using masking::KnownSecrets;
using masking::Masked;
using nlohmann::json;

constexpr size_t kMaxTextsBytes = 64 * kMiB;
constexpr int kMaxJsonWithinJson = 4;
constexpr absl::string_view kSeparator("\0", 1);

bool IsJson(absl::string_view text) {
  text = absl::StripLeadingAsciiWhitespace(text);
  // The parser would stop at a NUL, and accept whatever follows it.
  return (absl::StartsWith(text, "{") || absl::StartsWith(text, "[")) &&
         !absl::StrContains(text, '\0') && json::accept(text.begin(), text.end());
}

// Takes a string, a number, or all up to the next of these, from the front of well-formed JSON.
absl::string_view TakeToken(absl::string_view& rest) {
  size_t size = 1;
  if (rest[0] == '"') {
    while (rest[size] != '"') size += rest[size] == '\\' ? 2 : 1;
    ++size;
  } else if (rest[0] == '-' || absl::ascii_isdigit(rest[0])) {
    size = rest.find_first_not_of("+-.eE0123456789");
  } else {
    size = rest.find_first_of("\"-0123456789");
  }
  const absl::string_view token = rest.substr(0, size);
  rest.remove_prefix(token.size());
  return token;
}

// JSON stays JSON, and so does any inside its strings.
Masked MaskKnown(const KnownSecrets& known, absl::string_view text, int depth = 0) {
  if (known.empty() || depth == kMaxJsonWithinJson || !IsJson(text)) return known.Mask(text);
  Masked masked = {};
  for (absl::string_view rest = text; !rest.empty();) {
    const absl::string_view token = TakeToken(rest);
    Masked value = {};
    if (token[0] == '"') {
      value = absl::StrContains(token, '\\')
                  ? MaskKnown(known, json::parse(token.begin(), token.end()).get<std::string>(),
                              depth + 1)
                  : known.Mask(token.substr(1, token.size() - 2));
    } else if (absl::ascii_isdigit(token.back())) {
      value = known.Mask(token);
    }
    masked.count += value.count;
    if (value.count == 0) {
      absl::StrAppend(&masked.text, token);
    } else {
      masked.text += json(value.text).dump(-1, ' ', false, json::error_handler_t::replace);
    }
  }
  return masked;
}

Masked MaskEach(const MaskTexts& request, absl::string_view texts) {
  const KnownSecrets known({request.known_secrets().begin(), request.known_secrets().end()});
  std::optional<masking::Rules> rules;
  if (request.rules() == MaskTexts::SHAPES_ONLY) {
    rules.emplace(masking::Finder::ShapesOnly());
  } else if (request.rules() != MaskTexts::KNOWN_SECRETS_ONLY) {
    rules.emplace(RulesWith(request.names()));
  }
  Masked all = {};
  absl::string_view separator;
  for (const absl::string_view text : absl::StrSplit(texts, '\0')) {
    // Known secrets go first, since a rule might take only a part of one.
    Masked masked = MaskKnown(known, text);
    all.count += masked.count;
    if (rules) {
      masked = masking::MaskWholeText(masked.text, *rules);
      all.count += masked.count;
    }
    absl::StrAppend(&all.text, std::exchange(separator, kSeparator), masked.text);
  }
  return all;
}

Masked ListSecrets(const MaskTexts& request, absl::string_view settings) {
  masking::Rules rules = RulesWith(request.names());
  std::vector<std::string> secrets =
      masking::FindSettingSecrets(absl::StrSplit(settings, '\0'), rules.finder());
  for (const std::string& variable : request.known_secrets()) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(variable, absl::MaxSplits('=', 1));
    std::ranges::move(masking::FindSecretsOfValue(parts.first, parts.second, rules.finder()),
                      std::back_inserter(secrets));
  }
  return {absl::StrJoin(secrets, kSeparator), secrets.size()};
}

absl::StatusOr<uint64_t> Answer(const MaskTexts& request, int file) {
  RETURN_IF_ERROR(Sys(lseek(file, 0, SEEK_SET), "rewind the texts"));
  ASSIGN_OR_RETURN(const std::string texts, ReadAll(file, kMaxTextsBytes));
  const Masked masked = request.rules() == MaskTexts::LIST_SECRETS ? ListSecrets(request, texts)
                                                                   : MaskEach(request, texts);
  if (masked.text.size() > kMaxTextsBytes) return absl::OutOfRangeError("the texts grew too long");
  if (masked.count > 0) RETURN_IF_ERROR(WriteAll(file, masked.text));
  return masked.count;
}

}  // namespace

TextsMasked AnswerMaskTexts(const MaskTexts& request, const std::vector<UniqueFd>& fds) {
  TextsMasked answer;
  answer.set_id(request.id());
  if (fds.size() != 1) return answer;
  const absl::StatusOr<uint64_t> count = Answer(request, fds[0].get());
  answer.set_done(count.ok());
  answer.set_count(count.value_or(0));
  return answer;
}

}  // namespace sandy::gateway

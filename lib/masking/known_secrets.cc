#include "lib/masking/known_secrets.h"

#include <algorithm>
#include <cstring>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/endpoint_path.h"
#include "lib/masking/colour.h"
#include "lib/masking/mask.h"
#include "lib/masking/utf8.h"
#include "lib/masking/values.h"

namespace sandy::masking {
namespace {

constexpr size_t kNowhere = absl::string_view::npos;
// A shorter secret counts only as a whole word. It could be a part of any other, or of base64.
constexpr size_t kMinBytesInsideWord = 8;

// A text with one kind of escape undone, and the way back to its offsets.
class Unescaped {
 public:
  // `mark` is '%' or '\\'.
  Unescaped(absl::string_view raw, char mark) {
    size_t at = 0;
    for (size_t next = raw.find(mark); next != kNowhere; next = raw.find(mark, at)) {
      text_.append(raw.data() + at, next - at);
      const absl::string_view rest = raw.substr(next + 1);
      const size_t taken = mark == '%' ? AppendPercent(rest) : AppendBackslash(rest);
      at = next + 1 + taken;
      if (taken == 0) text_ += mark;
      if (taken > 0) ends_.emplace_back(text_.size(), at);
    }
    text_.append(raw.data() + at, raw.size() - at);
  }

  bool differs() const { return !ends_.empty(); }
  const std::string& text() const { return text_; }

  size_t RawOffset(size_t offset) const {
    const auto after = std::ranges::upper_bound(ends_, offset, {}, &End::first);
    return after == ends_.begin() ? offset : (after - 1)->second + offset - (after - 1)->first;
  }

 private:
  using End = std::pair<uint32_t, uint32_t>;  // Of an escape: in this text, and in the raw one.

  static bool StartsWithHex(absl::string_view text, size_t digits) {
    return text.size() >= digits &&
           std::ranges::all_of(text.substr(0, digits), absl::ascii_isxdigit);
  }

  // These take what follows the mark, and give how much of it the escape has.
  size_t AppendPercent(absl::string_view rest) {
    if (!StartsWithHex(rest, 2)) return 0;
    text_ += absl::HexStringToBytes(rest.substr(0, 2));
    return 2;
  }

  size_t AppendBackslash(absl::string_view rest) {
    if (absl::StartsWith(rest, "u") && StartsWithHex(rest.substr(1), 4)) {
      AppendUtf8(std::stoul(std::string(rest.substr(1, 4)), nullptr, 16), text_);
      return 5;
    }
    const size_t known = rest.empty() ? kNowhere : absl::string_view(R"(nrt"'/\)").find(rest[0]);
    if (known == kNowhere) return 0;
    text_ += "\n\r\t\"'/\\"[known];
    return 1;
  }

  std::string text_;
  std::vector<End> ends_;
};

bool IsWholeWord(absl::string_view text, size_t begin, size_t end) {
  return (begin == 0 || !absl::ascii_isalnum(text[begin - 1]) ||
          EndsInColour(text.substr(0, begin))) &&
         (end == text.size() || !absl::ascii_isalnum(text[end]));
}

// Calls `found` with the start and end of each occurrence. Unlike string_view::find, memmem takes
// linear time.
template <typename Found>
void ForEachCopy(absl::string_view text, const std::string& secret, const Found& found) {
  for (size_t at = 0; at < text.size();) {
    const void* copy = memmem(text.data() + at, text.size() - at, secret.data(), secret.size());
    if (copy == nullptr) return;
    const size_t begin = static_cast<const char*>(copy) - text.data();
    const size_t end = begin + secret.size();
    const bool counts = secret.size() >= kMinBytesInsideWord || IsWholeWord(text, begin, end);
    if (counts) found(begin, end);
    at = counts ? end : begin + 1;
  }
}

struct Url {
  absl::string_view scheme;  // With its "://".
  absl::string_view user_info;
  absl::string_view host;
  absl::string_view path;
  absl::string_view query;  // With the fragment.

  // With other schemes, the path is the name of a database or an object.
  bool IsWeb() const { return absl::StartsWith(scheme, "http") || absl::StartsWith(scheme, "ws"); }
};

std::optional<Url> SplitUrl(absl::string_view text) {
  const size_t scheme = text.find("://");
  const auto in_scheme = [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("+-.:", c);
  };
  if (scheme == kNowhere || !std::ranges::all_of(text.substr(0, scheme), in_scheme)) {
    return std::nullopt;
  }
  Url url = {.scheme = text.substr(0, scheme + 3)};
  text.remove_prefix(url.scheme.size());
  // People leave "/", "#" and "@" in passwords unescaped. After a port, they start the path.
  size_t end = text.find_first_of("/?#");
  if (const size_t colon = text.find(':'); colon < end && text[0] != '[') {
    const size_t past_port = text.find_first_not_of("0123456789", colon + 1);
    const size_t first_at = text.find('@');
    if (past_port != end && first_at != kNowhere) end = text.find_first_of("/?#", first_at);
  }
  url.host = text.substr(0, end);
  text.remove_prefix(url.host.size());
  if (const size_t at = url.host.rfind('@'); at != kNowhere) {
    url.user_info = url.host.substr(0, at);
    url.host.remove_prefix(at + 1);
  }
  url.path = text.substr(0, text.find_first_of("?#"));
  url.query = absl::ClippedSubstr(text, url.path.size() + 1);
  return url;
}

bool MayBeWord(absl::string_view text) {
  constexpr size_t kMaxWordBytes = 14;
  return text.size() <= kMaxWordBytes && std::ranges::all_of(text, absl::ascii_islower);
}

// Collects the secrets of settings.
class Collector {
 public:
  explicit Collector(Finder& finder) : finder_(finder) {}

  // What the rules for text find in it.
  void AddText(absl::string_view text) {
    Findings findings(text);
    finder_.Find(findings);
    Take(std::move(findings));
  }

  void AddValue(NameKind kind, absl::string_view value) {
    if (kind == NameKind::kExempt) return;
    AddText(value);
    for (const absl::string_view word : absl::StrSplit(value, absl::ByAnyChar(" \t\n"))) {
      if (const std::optional<Url> url = SplitUrl(word)) AddUrl(*url);
    }
    // Hex and short generated values count too, since settings hold ids less often than replies do.
    AddNamed(kind == NameKind::kUnknown ? NameKind::kWeak : kind, value);
  }

  // For a URL that is known to be sensitive, where any long part may be a token. One that is an
  // ordinary word counts only together with what surrounds it, as results can hold it too.
  void AddLongParts(const Url& url) {
    for (const absl::string_view segment : absl::StrSplit(url.path, '/')) {
      if (segment.size() >= kMinBytesInsideWord && !IsEndpointWord(segment)) {
        AddNamed(NameKind::kAlways, MayBeWord(segment) ? url.path : segment);
      }
    }
    for (const absl::string_view member : absl::StrSplit(url.query, absl::ByAnyChar("&#"))) {
      const absl::string_view value = member.substr(member.find('=') + 1);
      if (value.size() >= kMinBytesInsideWord) {
        AddNamed(NameKind::kAlways, MayBeWord(value) ? member : value);
      }
    }
  }

  // `kind` is implied by the previous word, such as "--token". Returns the kind that this word
  // implies for the next.
  NameKind AddWord(NameKind kind, absl::string_view word) {
    const auto in_name = [](char c) {
      return absl::ascii_isalnum(c) || absl::StrContains("_-.", c);
    };
    const size_t size = std::ranges::find_if_not(word, in_name) - word.begin();
    const absl::string_view name = word.substr(0, size);
    absl::string_view rest = word.substr(size);
    // After "--password", a word with one dash is the password.
    const bool is_option = absl::StartsWith(word, kind > NameKind::kUnknown ? "--" : "-");
    if (rest.empty() && is_option) return finder_.Classify(name);
    // A header is "Name: value", and base64 may end in "=".
    const bool is_pair = !absl::StartsWith(rest, "://") &&
                         (absl::ConsumePrefix(&rest, "=") || absl::ConsumePrefix(&rest, ":")) &&
                         rest.find_first_not_of('=') != kNowhere;
    if (is_pair) AddValue(finder_.Classify(name), absl::StripLeadingAsciiWhitespace(rest));
    if (!is_pair || kind > NameKind::kUnknown) AddValue(kind, word);
    return NameKind::kUnknown;
  }

  std::vector<std::string> Finish() && {
    std::ranges::sort(secrets_);
    secrets_.erase(std::unique(secrets_.begin(), secrets_.end()), secrets_.end());
    return std::move(secrets_);
  }

 private:
  void AddUrl(const Url& url) {
    const std::pair<absl::string_view, absl::string_view> login =
        absl::StrSplit(url.user_info, absl::MaxSplits(':', 1));
    AddNamed(login.second.empty() ? NameKind::kLikely : NameKind::kWeak, login.first);
    AddNamed(NameKind::kAlways, login.second);
    for (const absl::string_view segment : absl::StrSplit(url.path, '/')) {
      for (const absl::string_view part : absl::StrSplit(segment, absl::ByAnyChar(":;="))) {
        AddNamed(url.IsWeb() ? NameKind::kLikely : NameKind::kWeak, part);
      }
    }
    for (const absl::string_view member : absl::StrSplit(url.query, absl::ByAnyChar("&#"))) {
      const size_t equals = member.find('=');
      const NameKind kind = finder_.Classify(equals == kNowhere ? "" : member.substr(0, equals));
      if (kind == NameKind::kExempt) continue;
      AddNamed(kind == NameKind::kPlain ? NameKind::kWeak : std::max(kind, NameKind::kLikely),
               member.substr(equals + 1));
    }
  }

  void AddNamed(NameKind kind, absl::string_view value) {
    Findings findings(value);
    FindNamedSecret(kind, value, findings);
    Take(std::move(findings));
  }

  // A program may print a part of a URL as it was given, or decoded.
  void Take(Findings findings) {
    const absl::string_view text = findings.text();
    for (const Findings::Secret& found : std::move(findings).Sorted()) {
      const absl::string_view secret = text.substr(found.begin, found.end - found.begin);
      secrets_.emplace_back(secret);
      if (const Unescaped decoded(secret, '%'); decoded.differs()) {
        secrets_.push_back(decoded.text());
      }
    }
  }

  Finder& finder_;
  std::vector<std::string> secrets_;
};

}  // namespace

KnownSecrets::KnownSecrets(const std::vector<std::string>& secrets) {
  for (const std::string& secret : secrets) {
    if (secret.size() < kMinBytes) continue;
    secrets_.push_back(secret);
    if (absl::StrContains(secret, ' ')) {
      secrets_.push_back(absl::StrReplaceAll(secret, {{" ", "+"}}));  // As in a form.
    }
  }
}

Masked KnownSecrets::Mask(absl::string_view text) const {
  Findings findings(text);
  const auto add = [&](size_t begin, size_t end) { findings.Add(text.substr(begin, end - begin)); };
  for (const std::string& secret : secrets_) ForEachCopy(text, secret, add);
  for (const char mark : {'%', '\\'}) {
    if (empty() || !absl::StrContains(text, mark)) continue;
    const Unescaped view(text, mark);
    for (const std::string& secret : secrets_) {
      ForEachCopy(view.text(), secret, [&](size_t begin, size_t end) {
        add(view.RawOffset(begin), view.RawOffset(end));
      });
    }
  }
  Masked masked = {};
  size_t from = 0;
  for (const Findings::Secret& secret : std::move(findings).Sorted()) {
    absl::StrAppend(&masked.text, text.substr(from, secret.begin - from), kMask);
    from = secret.end;
    ++masked.count;
  }
  absl::StrAppend(&masked.text, text.substr(from));
  return masked;
}

std::vector<std::string> FindSettingSecrets(const std::vector<std::string>& words, Finder& finder) {
  Collector collector(finder);
  NameKind kind = NameKind::kUnknown;
  for (const std::string& word : words) {
    kind = collector.AddWord(absl::StartsWith(word, "--") ? NameKind::kUnknown : kind, word);
  }
  return std::move(collector).Finish();
}

std::vector<std::string> FindSecretsOfValue(absl::string_view name, absl::string_view value,
                                            Finder& finder) {
  Collector collector(finder);
  const NameKind kind = finder.Classify(name);
  if (const std::optional<Url> url = SplitUrl(value)) {
    if (url->IsWeb() && kind != NameKind::kExempt) collector.AddLongParts(*url);
  } else if (kind > NameKind::kPlain && !IsPlainSetting(value)) {
    collector.AddValue(NameKind::kAlways, value);
    collector.AddValue(NameKind::kSecret, value);  // For the token alone of "Bearer TOKEN".
  }
  return std::move(collector).Finish();
}

}  // namespace sandy::masking

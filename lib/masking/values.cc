#include "lib/masking/values.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/masking/bytes.h"
#include "lib/masking/pattern.h"
#include "lib/masking/word_set.h"

namespace sandy::masking {
namespace {

constexpr size_t kMinPinDigits = 4;
constexpr size_t kMinTokenDigits = 16;
constexpr size_t kMinCredentialBytes = 6;
constexpr size_t kMinLoginWordBytes = 8;
constexpr size_t kMinGeneratedBytes = 12;
constexpr size_t kMinKeyBytes = 16;
constexpr size_t kMinRandomBytes = 20;
constexpr size_t kMinHexKeyDigits = 32;
constexpr size_t kCommitDigits = 40;
constexpr size_t kDigestDigits = 64;
constexpr size_t kMaxRandomBytes = 512;

constexpr ByteSet kInRandomValue("+/=_-.~!@#$%^&*()?", /*alphanumeric=*/true);

struct ValueForms {
  Pattern placeholder{
      R"((?s)\$\{.*\}.*|\$\(.*|\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|\$\d|\$env:\w+|\{\{.*|#\{.*\}|\{\w*\})"
      R"(|%\(\w+\)s|%[\w.():]+%(?:/.*)?|%[sv]|<[\w .:-]+>|\*+|[xX]{3,}|\.{3,}|-+|\?|\[masked.*|\[m\w*\*\]|`.*`|!(?:Ref|Sub)\b.*)"
      R"(|(?i)[\[(<*_]*(?:redacted|filtered|hidden|masked|scrubbed|sensitive(?: value)?)[\])>*_]*)"
      R"(|hidden_due_to_\w+|<%.*|\$__\w+\{.*|\w+\(['"]?\*+['"]?\)?)"};
  // Where a secret is kept, or code that fetches it.
  Pattern reference{
      R"((?s)arn:[\w-]+:.*|[a-zA-Z][\w+.:-]*://.*|(?:vault|ssm|secretsmanager|file|classpath):.*/.*)"
      R"(|\$\$?\.[\w.\[\]]+|@\{.*\}|chauthtok\b.*|id=\w+(?:,.*)?|(?i:\(?\w+_id=.*))"
      R"(|alias/.*|projects/.*|A[KS]IA[A-Z0-9]{16}(?:[/%].*)?|(?i:sha)\d+[:-].*|pk_(?:live|test)_\w+)"
      R"(|(?:process\.env|os\.(?i:environ|getenv)|System\.(?:get|fetch_env)|ENV\[|\$_[A-Z]+\[|var\.|env:[A-Z]).*)"
      R"(|[a-z_][A-Za-z_.]{2,}\((?:["'].*|\)?))"};
  // These could also be passwords. Under a password's name, they count as references only if they
  // contain a word such as "secret".
  Pattern variable{
      R"([A-Z]+(?:_[A-Z]+)+|[a-z_][A-Za-z_.]{2,}\([a-z_., ]*\)?|[\w.-]+/[\w.:-]+)"
      R"(|(?:local|data|module|self|this|config|settings|secrets|env|req|request|args|params)"
      R"(|aws_\w+|random_\w+)\.[A-Za-z_][\w.]*(?:[\[(].*)?)"};
  Pattern speaks_of_secret{R"((?i)pass|pwd|secret|token|key|cred|db\b)"};
  Pattern path{R"((?:[A-Za-z]:\\|~?/|\.\.?/)[\w.@/\\ -]*|[\w.-]+(?:/[\w.@:-]+){2,}/?)"};
  Pattern time{R"(\d{4}-\d\d-\d\d(?:[T ][\d:.,]+(?:Z|[+-][\d:]+)?)?)"};
  Pattern amount{
      R"(-?\d+(?:\.\d+)*(?:[eE][+-]?\d+)?(?:ms|[smhdkKMG%]|[KMG]i?B?)?|(?:\d+[hms])+|P[T\d][\dA-Z]+)"};
  // As in "secretKey: password", which says where in a Kubernetes Secret to look.
  Pattern key_in_secret{
      R"((?:[a-z]+[-_.])?(?:password|username|token)|\w+\.(?:key|crt|json)|api[-_]?key|[A-Z]*PASSWORD)"};
  Pattern login{R"([\w.@-]+[:/](.+))"};
  // Versions, resource ids, regions, files, hosts, algorithms, and keys in caches.
  Pattern identifier{
      R"(v?\d+\.\d+[\w.+-]*|[a-z]+(?:-[a-z]+)?-(?:[0-9a-f]{8}|[0-9a-f]{17})|[a-z]{2}(?:-[a-z]+)+-\d[a-z]?)"
      R"(|[a-z]+(?:\.\w+){2,}|[\w-]+-\d+(?:\.\d+)+)"
      R"(|(?:[a-z\d_.@-]+\.[a-z]{2,8}|[\w.@-]+\.[a-z]{2,4})(?::\d+)?|[\w.-]+(?::[\w.{}*-]+)+|[A-Z][A-Z\d]*(?:_[A-Z\d]+)+)"
      R"(|[a-zA-Z]+2?\([\d,]+\))"
      R"(|(?i:[her]s|aes|sha|rsa|pbkdf|argon|oauth|scram|hmac|ed|x)[-_]?(?i:sha)?[-_]?\d+(?:-?[a-zA-Z]{1,4})?)"};
  Pattern secret_name{
      R"((?:[a-z0-9]+[-./])*(?:secrets?|creds?|credentials?|tls|certs?|tokens?|auth|keys?|config)"
      R"(|regcred|registry|password|htpasswd|db|database|postgres|redis|oauth)(?:[-./][a-z0-9]+)*)"
      R"(|[a-z]+-[a-z]+|sh\.helm\..*)"};
  Pattern phrase{R"([a-z]+(?: [a-z]+){2,})"};
  Pattern uuid{R"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"};
  Pattern chosen_secret{R"((?:super|top|very|change|dev|insecure)-.*|.*secret-key)"};
  Pattern public_id{
      R"((?:pk|price|prod|cus|acct|sub|req|ch|pi|evt|org|user|plan)_\w+|(?:MI[IG]|AAAA|LS0tLS1).*)"};

  WordSet settings{
      "true false null none nil yes no on off enabled disabled required optional undefined unset "
      "default auto empty n/a string str text boolean number int any always never present missing "
      "set provided valid invalid expired ok unknown bearer basic include omit same-origin aws_iam "
      "custom jwt oauth oauth2 api_key ask prompt latest seconds minutes hours days on_create "
      ""};
  WordSet schemes{"bearer basic token apikey api-key key splunk bot sentry-bearer geniekey ssws"};
  WordSet prose{
      "the a an is are was be been not no to of for in on at or must should cannot your has have "
      "with failed invalid incorrect required expired missing denied error too via from by every "
      "rotated files password?"};
};

const ValueForms& KnownValueForms() {
  static const ValueForms forms;
  return forms;
}

bool IsOneWord(absl::string_view value) { return std::ranges::none_of(value, absl::ascii_isspace); }

struct CharacterCounts {
  explicit CharacterCounts(absl::string_view value) {
    size_t run = 0;
    for (size_t i = 0; i < value.size(); ++i) {
      const char c = value[i];
      const bool is_lower = absl::ascii_islower(c);
      lower += is_lower ? 1 : 0;
      upper += absl::ascii_isupper(c) ? 1 : 0;
      digits += absl::ascii_isdigit(c) ? 1 : 0;
      hex += absl::ascii_isxdigit(c) ? 1 : 0;
      if (i > 0 && absl::ascii_isdigit(c) != absl::ascii_isdigit(value[i - 1])) ++digit_edges;
      run = is_lower ? run + 1 : 0;
      if (run >= kWordLetters) in_words += run == kWordLetters ? kWordLetters + 1 : 1;
    }
  }

  // This many lower-case letters in a row are rare in generated text, and usual in names.
  static constexpr size_t kWordLetters = 4;

  size_t lower = 0;
  size_t upper = 0;
  size_t digits = 0;
  size_t hex = 0;
  size_t digit_edges = 0;  // Places where a digit meets something else.
  size_t in_words = 0;     // Characters in such runs, each with the capital or hyphen before it.
};

bool LooksGenerated(absl::string_view value) {
  const size_t size = value.size();
  const CharacterCounts makeup(value);
  const size_t alphanumeric = makeup.lower + makeup.upper + makeup.digits;
  if (makeup.lower * 8 >= size && makeup.upper * 8 >= size) {
    return makeup.in_words * 2 < size && alphanumeric * 10 >= size * 7;
  }
  return alphanumeric == size && makeup.hex < size && makeup.digit_edges * 5 >= size;
}

bool IsPath(absl::string_view value) {
  return value.find_first_of("/\\") != value.npos && KnownValueForms().path.MatchesWhole(value) &&
         !(value.size() >= kMinKeyBytes && LooksGenerated(value));
}

// A password, too, can hold a slash or two.
bool IsPathOfPassword(absl::string_view path) {
  const bool is_rooted = !absl::ascii_isalnum(path[0]) || absl::StrContains(path, ":\\");
  return (is_rooted && path.find_last_of("/\\") > 0) ||
         KnownValueForms().speaks_of_secret.Within(path);
}

bool IsSettingOrReference(NameKind kind, absl::string_view value) {
  const ValueForms& known = KnownValueForms();
  const bool is_password = kind == NameKind::kPassword;
  return known.settings.Has(absl::AsciiStrToLower(value)) || IsPlaceholder(value) ||
         known.time.MatchesWhole(value) || known.reference.MatchesWhole(value) ||
         (IsPath(value) && (!is_password || IsPathOfPassword(value))) ||
         (!is_password &&
          (known.amount.MatchesWhole(value) || known.key_in_secret.MatchesWhole(value))) ||
         (known.variable.MatchesWhole(value) && !LooksLikeKeyMaterial(value) &&
          (!is_password || known.speaks_of_secret.Within(value)));
}

// Such as "must be at least 8 characters", which is about a password and is not one.
bool IsProse(absl::string_view value) {
  size_t words = 0;
  size_t common = 0;
  for (const absl::string_view word : absl::StrSplit(value, ' ', absl::SkipEmpty())) {
    ++words;
    common += KnownValueForms().prose.Has(absl::AsciiStrToLower(word)) ? 1 : 0;
  }
  return (common * 3 > words && value.size() > 1) || (common > 1 && common * 4 >= words);
}

// As in "key-0f1e...", or "2/1234:0f1e...".
bool HoldsKeyMaterial(absl::string_view value) {
  const auto parts = absl::StrSplit(value, absl::ByAnyChar("-_:,|"));
  return std::any_of(parts.begin(), parts.end(), [](absl::string_view part) {
    return part.size() >= kMinHexKeyDigits && std::ranges::all_of(part, absl::ascii_isalnum) &&
           LooksLikeKeyMaterial(part);
  });
}

bool IsLogin(absl::string_view value) {
  if (IsEncodedLogin(value) || IsUuid(value.substr(0, value.find(':')))) return true;
  if (const std::optional<absl::string_view> password = KnownValueForms().login.AtStart(value)) {
    return LooksLikeCredential(*password) ||
           (password->size() >= kMinLoginWordBytes && absl::StrContains(value, ':') &&
            std::ranges::all_of(*password, absl::ascii_isalpha));
  }
  // The name of a method, such as "caching_sha2_password", has no capital.
  return LooksLikeCredential(value) && std::ranges::any_of(value, absl::ascii_isupper);
}

bool IsChosenSecret(absl::string_view value) {
  const ValueForms& known = KnownValueForms();
  if (!IsOneWord(value)) return known.phrase.MatchesWhole(value) && !IsProse(value);
  return !known.secret_name.MatchesWhole(value) || known.chosen_secret.MatchesWhole(value);
}

bool IsSecret(NameKind kind, absl::string_view value) {
  if (kind == NameKind::kAlways) return true;
  if (std::ranges::all_of(value, absl::ascii_isdigit)) {
    return kind >= NameKind::kSecret &&
           value.size() >= (kind == NameKind::kPassword ? kMinPinDigits : kMinTokenDigits);
  }
  if (kind >= NameKind::kSecretOrName && IsOneWord(value) && HoldsKeyMaterial(value)) {
    return !KnownValueForms().reference.MatchesWhole(value) && !IsPlaceholder(value) &&
           !(value[0] == '/' && IsPath(value));
  }
  bool suspect = false;
  switch (kind) {
    case NameKind::kUnknown:
      suspect = LooksRandom(value);
      break;
    case NameKind::kWeak:
      suspect = LooksLikeKeyMaterial(value);
      break;
    case NameKind::kLogin:
      if (IsOneWord(value) && IsLogin(value) && !IsPath(value)) {
        return !KnownValueForms().reference.MatchesWhole(value) && !IsPlaceholder(value);
      }
      suspect = LooksLikeKeyMaterial(value);
      break;
    case NameKind::kLikely:
      suspect = LooksLikeCredential(value);
      break;
    case NameKind::kSecretOrName:
      suspect = IsChosenSecret(value);
      break;
    case NameKind::kSecret:
    case NameKind::kPassword:
      suspect = !IsProse(value);
      break;
    default:
      break;
  }
  return suspect && !IsSettingOrReference(kind, value);
}

bool FindCookies(absl::string_view header, Findings& findings) {
  bool found = false;
  for (absl::string_view cookie : absl::StrSplit(header, ';')) {
    cookie = absl::StripAsciiWhitespace(cookie);
    // An Erlang cookie has no name, and may end in base64's padding.
    const size_t equals = cookie.find('=');
    const bool named =
        equals != cookie.npos && cookie.find_first_not_of('=', equals) != cookie.npos;
    const bool is_alone =
        !named && cookie.size() == header.size() && cookie.find_first_of(" -_.") == cookie.npos;
    found |= FindNamedSecret(is_alone ? NameKind::kSecret : NameKind::kLikely,
                             cookie.substr(named ? equals + 1 : 0), findings);
  }
  return found;
}

// Masks only the token in the path. The rest of the URL stays, to show which service it calls.
bool FindInWebhook(absl::string_view url, Findings& findings) {
  bool found = false;
  // Elsewhere, a UUID in a path is usually an id.
  const bool takes_uuid = absl::StrContains(url, "/integrations/");
  const absl::string_view path = absl::ClippedSubstr(url, url.find('/', sizeof "https:/"));
  for (const absl::string_view part : absl::StrSplit(path.substr(0, path.find('?')), '/')) {
    if (!IsSecret(NameKind::kWeak, part) && !(takes_uuid && IsUuid(part))) continue;
    findings.Add(part);
    found = true;
  }
  return found;
}

}  // namespace

bool IsUuid(absl::string_view value) { return KnownValueForms().uuid.MatchesWhole(value); }

bool LooksLikeGeneratedPassword(absl::string_view value) {
  return value.size() >= kMinGeneratedBytes && LooksGenerated(value) && !IsPath(value);
}

bool IsPlaceholder(absl::string_view value) {
  return KnownValueForms().placeholder.MatchesWhole(value);
}

bool IsPlainSetting(absl::string_view value) {
  return KnownValueForms().settings.Has(absl::AsciiStrToLower(value)) ||
         (value.size() < kMinCredentialBytes && KnownValueForms().amount.MatchesWhole(value)) ||
         (absl::StrContains("/~.", value.substr(0, 1)) && IsPath(value));
}

bool IsScheme(absl::string_view word) {
  return KnownValueForms().schemes.Has(absl::AsciiStrToLower(word));
}

bool LooksLikeCredential(absl::string_view value) {
  if (value.size() < kMinCredentialBytes || !IsOneWord(value)) return false;
  if (LooksLikeKeyMaterial(value)) return true;
  const CharacterCounts makeup(value);
  const bool has_symbol = value.find_first_of("!@#$%^&*+") != value.npos;
  return makeup.lower + makeup.upper > 0 && (makeup.digits > 0 || has_symbol) &&
         !KnownValueForms().identifier.MatchesWhole(value);
}

bool IsEncodedLogin(absl::string_view value) {
  std::string login;
  return absl::Base64Unescape(value, &login) && absl::StrContains(login, ':') &&
         std::ranges::all_of(login, absl::ascii_isprint);
}

bool LooksRandom(absl::string_view value) {
  if (value.size() < kMinRandomBytes || value.size() > kMaxRandomBytes ||
      kInRandomValue.Span(value) < value.size()) {
    return false;
  }
  if (std::ranges::all_of(value, absl::ascii_isxdigit)) {
    return value.size() >= kMinHexKeyDigits && value.size() != kCommitDigits &&
           value.size() != kDigestDigits;
  }
  // Ids such as ULIDs and hosted zones are capitals and digits.
  return std::ranges::any_of(value, absl::ascii_islower) && LooksGenerated(value) &&
         !KnownValueForms().public_id.MatchesWhole(value);
}

bool LooksLikeKeyMaterial(absl::string_view value) {
  if (value.size() < kMinKeyBytes || !IsOneWord(value)) return false;
  return std::ranges::all_of(value, absl::ascii_isxdigit) || LooksGenerated(value);
}

bool FindNamedSecret(NameKind kind, absl::string_view value, Findings& findings) {
  value = absl::StripAsciiWhitespace(value);
  if (value.empty() || kind < NameKind::kUnknown) return false;
  if (kind == NameKind::kCookie) return FindCookies(value, findings);
  if (kind > NameKind::kUnknown && kind < NameKind::kPassword && absl::StrContains(value, ' ')) {
    const size_t space = value.find(' ');
    const bool scheme = IsScheme(value.substr(0, space));
    if (scheme) value.remove_prefix(space + 1);
    if (!IsOneWord(value) && (scheme || absl::StartsWith(value, "AWS4-"))) return false;
  }
  if (kind == NameKind::kWeak && absl::StartsWith(value, "https://")) {
    return FindInWebhook(value, findings);
  }
  if (value.empty() || !IsSecret(kind, value)) return false;
  findings.Add(value);
  return true;
}

}  // namespace sandy::masking

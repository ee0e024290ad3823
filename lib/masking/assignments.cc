#include "lib/masking/assignments.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/strip.h>

#include "lib/masking/bytes.h"
#include "lib/masking/collections.h"
#include "lib/masking/colour.h"
#include "lib/masking/pattern.h"
#include "lib/masking/program_forms.h"
#include "lib/masking/value_text.h"
#include "lib/masking/values.h"

namespace sandy::masking {
namespace {

constexpr size_t kMaxIndentBytes = 120;

// Spaces and line breaks, also escaped ones; and a quotation mark, under any escapes, or none.
#define SPACE R"((?:\s|\\+[nrt])*)"
#define QUOTE R"((?:\\*["'])?)"
// A field that may stand between a name and its value.
#define DETAIL                                                                                    \
  QUOTE R"((?i:type|description|noecho|sensitive|nullable|m[ia][nx]length|allowedpattern))" QUOTE \
        R"( *[:=] *(?:"[^"\n]*"|[^\n,]*),?)" SPACE

struct AssignmentForms {
  // A pair's name and value can be fields of their own: {"name": "DB_PASSWORD", "value": "..."}.
  Pattern name_field{R"((?i)(?:name|key|field))" QUOTE R"((?: *[:=>] *| ))" QUOTE "$"};
  Pattern value_field{QUOTE R"((?:</\w+>)?,?)" SPACE "(?:" DETAIL R"()?(?:<|--|)" QUOTE
                            R"()\w*[Vv]alue)" QUOTE R"((?: *[:=>] *| )|["']>)"};
  Pattern earlier_value_field{
      R"re([Vv]alue)re" QUOTE
      R"re( *[:=>] *(?:\\*"([^"\n]*[^"\n\\])\\*"|'([^'\n]+)'|([^\s"'<]+)))re"
      R"((?:</\w+>)?,?)" SPACE R"((?:<|)" QUOTE R"()\w*(?i:name|key))" QUOTE R"( *[:=>] *)" QUOTE
      "$"};
  Pattern lone_value_field{R"([\s-]*["<]?\w*[Vv]alue"? *[:>] *\S)"};
  // Or the value is one level down: "password": {"S": "..."}.
  Pattern inner_field{R"(\{?)" SPACE "(?:" DETAIL "){0,5}" QUOTE
                      R"((?:S|[Vv]alue|[Dd]efault))" QUOTE R"( *[:=] *)"};
  Pattern anchor{R"(&[\w-]+ +)"};
  Pattern element_prefix{R"(<\w+:$)"};
  Pattern line_opening{
      R"((?:\xEF\xBB\xBF)?[ \t]*(?:[#;]+ *|- +|(?i:export|env|arg|set|setenv) +)?(?:[A-Z]\w*:)*)"};
  // Code wraps a value: Some("..."), SecretStr('...').
  Pattern wrapper{R"([A-Z]\w{2,16}\()"};
  // Markdown sets it off: **Password:** `...`.
  Pattern code_span{R"((?:\*\*)? ?`([^\s`]+)`)"};
  Pattern more_words{R"((?: [a-zA-Z0-9]+){2,})"};
};

const AssignmentForms& KnownAssignmentForms() {
  static const AssignmentForms forms;
  return forms;
}

constexpr ByteSet kName("_-.", /*alphanumeric=*/true);

absl::string_view SkipSpaces(absl::string_view text) {
  while (!text.empty() && (text[0] == ' ' || text[0] == '\t')) text.remove_prefix(1);
  return text;
}

absl::string_view Tail(absl::string_view text, size_t size) {
  return text.substr(text.size() - std::min(size, text.size()));
}

// Reads what surrounds one occurrence of a name.
class Reader {
 public:
  Reader(absl::string_view name, NameKind kind, Findings& findings)
      : name_(name),
        kind_(kind),
        findings_(findings),
        before_(Tail(findings.text().substr(0, findings.OffsetOf(name)), kContextBytes / 2)),
        after_(SkipColours(
            findings.text().substr(findings.OffsetOf(name) + name.size(), kMaxSecretBytes))) {}

  void Find() {
    if (FindInProgramForms(name_, kind_, before_, after_, findings_)) return;
    const absl::string_view quote = LeadingQuote(after_);
    absl::string_view rest = absl::StripPrefix(after_.substr(quote.size()), "`");
    is_quoted_ = !quote.empty();
    if (absl::ConsumePrefix(&rest, "]") && absl::EndsWith(before_, "["))
      FindInMembers(name_, kind_, rest, findings_);
    absl::string_view value = SkipSpaces(rest);
    const bool spaced = value.size() < rest.size();

    if (absl::StartsWith(value, "==") && (spaced || !StartsLine())) return;
    if (absl::ConsumePrefix(&value, "=>") || absl::ConsumePrefix(&value, ":=") ||
        absl::ConsumePrefix(&value, "%3D") || absl::ConsumePrefix(&value, "=")) {
      return AfterEquals(SkipColours(value), spaced);
    }
    // A test runner says "PASS: test_login".
    if (absl::ConsumePrefix(&value, ":"))
      return name_ == "PASS" ? void() : AfterColon(SkipColours(value));
    if (IsElement()) return InElement(rest);
    if (FindInSiblingField()) return;
    if (is_quoted_ && absl::ConsumePrefix(&value, ",")) return AfterComma(value);
    if (is_quoted_ && absl::StartsWith(value, "{")) return FindBeneath(value);
    if (IsOption() && FindInNextItem(kind_, value, findings_)) return;
    if (spaced) AfterSpace(value);
  }

 private:
  bool IsOption() const { return name_[0] == '-'; }

  bool IsConstant() const { return std::ranges::none_of(name_, absl::ascii_islower); }

  // Whether `value` is delimited as a field is, and not as a word in a sentence: the text is
  // {user: ada, password: ...} or "X-Api-Key: ...".
  bool IsDelimited(absl::string_view value) const {
    const absl::string_view next = value.substr(InlineValue(value).size());
    if (absl::EndsWith(before_, "\"") || absl::EndsWith(before_, "'"))
      return !LeadingQuote(next).empty();
    return (absl::EndsWith(before_, ", ") || absl::EndsWith(before_, "{ ") ||
            absl::EndsWith(before_, "{")) &&
           (absl::StartsWith(next, ",") || absl::StartsWith(SkipSpaces(next), "}"));
  }

  // As in connect(user=user, password=password).
  bool IsPassedOn(absl::string_view value) const {
    return absl::ConsumePrefix(&value, name_) &&
           (absl::StartsWith(value, ")") || absl::StartsWith(value, ", "));
  }

  bool IsElement() const {
    return absl::EndsWith(before_, "<") ||
           (absl::EndsWith(before_, ":") &&
            KnownAssignmentForms().element_prefix.Within(Tail(before_, 16)));
  }

  bool StartsLine() const {
    const absl::string_view near = Tail(before_, kMaxIndentBytes);
    const absl::string_view opening = near.substr(near.rfind('\n') + 1);
    if (opening.empty()) return true;
    const char last = opening.back();
    return (last == ' ' || last == '\t' || last == '#' || last == ';' || last == ':' ||
            last == '\xBF') &&
           opening.size() < kMaxIndentBytes &&
           KnownAssignmentForms().line_opening.MatchesWhole(opening);
  }

  void AfterEquals(absl::string_view rest, bool spaced) {
    const absl::string_view value = SkipSpaces(rest);
    // In "password= user=ada", the password is empty.
    if (!spaced && value.size() < rest.size() && absl::StrContains(InlineValue(value), '=')) return;
    // In a file of variables, a password can start with any character.
    const bool is_variable = !spaced && IsConstant() && !value.empty() &&
                             LeadingQuote(value).empty() && LeadingQuote(value.substr(1)).empty() &&
                             StartsLine();
    if (!is_variable && FindStructured(kind_, value)) return;
    if (IsPassedOn(value)) return;
    if (!StartsLine()) return FindInline(spaced ? InProse(kind_) : kind_, value);
    const absl::string_view line = LineValue(value);
    const absl::string_view word = line.substr(0, line.find(' '));
    // A shell's command, or a log's other fields, may follow the value.
    const absl::string_view more = line.substr(word.size());
    const bool is_phrase = KnownAssignmentForms().more_words.MatchesWhole(more) ||
                           (is_variable && !more.empty() && !LooksLikeCredential(word) &&
                            more.find_first_of("=-/|") == more.npos);
    if (spaced || (is_phrase && !LooksLikeGeneratedPassword(word))) return FindOnLine(line);
    // A connection string has further fields, and base64 may end in padding.
    const bool has_fields = !is_variable && absl::StrContains(word.substr(0, word.size() - 2), '=');
    if (word.size() == line.size() && !has_fields) {
      return Add(kind_, word);
    }
    FindInline(kind_, value);
  }

  void AfterColon(absl::string_view rest) {
    absl::string_view value = SkipColours(SkipSpaces(rest));
    const bool is_tight =
        !is_quoted_ && value.size() == rest.size() && !absl::StartsWith(value, "\n");
    if (const auto span =
            KnownAssignmentForms().code_span.AtStart(rest.substr(0, kMaxIndentBytes))) {
      return Add(InProse(kind_), *span);
    }
    // With no space after the colon, this may be part of an ARN, the user in a URL, an image
    // reference, or a shell's ${NAME:?message}.
    if (is_tight && (absl::EndsWith(before_, ":") || absl::StrContains(name_, '/') ||
                     (absl::EndsWith(before_, "${") && absl::StartsWith(value, "?")))) {
      return;
    }
    if (absl::StartsWith(value, "&")) {
      value.remove_prefix(
          KnownAssignmentForms().anchor.AtStart(value).value_or("").size());  // YAML's.
    }
    if (FindStructured(kind_, value)) return;
    if (is_quoted_) {
      // In JSON only a number can be a secret without quotes.
      const absl::string_view word = InlineValue(value);
      if (word.empty() || !std::ranges::all_of(word, absl::ascii_isdigit)) {
        return Add(InProse(kind_), word);
      }
      Findings number(findings_.text());
      if (FindNamedSecret(kind_, word, number)) findings_.Add(word, after_[0] == '"');
    } else if (value.size() < rest.size() && StartsLine()) {
      FindOnLine(LineValue(value));
    } else {
      // Go prints a struct as {User:ada Password:...}, and a sentence would have a space there.
      const bool is_field = (is_tight && kind_ == NameKind::kPassword) ||
                            kind_ == NameKind::kCookie || IsDelimited(value) ||
                            absl::EndsWith(absl::StripTrailingAsciiWhitespace(before_), "\\n");
      FindInline(is_field ? kind_ : InProse(kind_), value);
    }
  }

  // As in define('DB_PASSWORD', '...') and ["--password", "..."].
  void AfterComma(absl::string_view rest) {
    absl::string_view value = absl::StripLeadingAsciiWhitespace(rest);
    absl::ConsumePrefix(&value, "default=");
    if (LeadingQuote(value).empty()) return;
    const absl::string_view quoted = QuotedValue(value);
    if (absl::StartsWith(quoted, "-")) return;
    const size_t mark = before_.find_last_not_of("\\\"' ");
    const char opening = mark == before_.npos ? ' ' : before_[mark];
    if (IsOption() || opening == '(') {
      Add(IsOption() || IsConstant() ? kind_ : InProse(kind_), quoted);
    } else if (opening == '[') {
      Add(NameKind::kWeak, quoted);  // It may be a list of names, where the next is a name too.
    }
  }

  // As in "--password ..." and "requirepass ...".
  void AfterSpace(absl::string_view value) {
    if (name_ == "--key") return FindInline(kind_, value);
    // It may be the end of an action such as "iam:ChangePassword", or itself a value.
    if (kind_ < NameKind::kLikely || absl::StartsWith(value, "-") || absl::StartsWith(value, "}") ||
        absl::EndsWith(before_, ":") || (absl::EndsWith(before_, "=") && !IsOption())) {
      return;
    }
    if (absl::StartsWith(value, "{")) return FindBeneath(value);
    const bool is_password = kind_ >= NameKind::kPassword;
    const bool is_compound = name_.find_first_of("_-") != name_.npos;
    // A log says "secret db-v2 was synced" or "token 7f3a9c was refreshed".
    NameKind kind = is_password || is_compound ? InProse(kind_) : NameKind::kWeak;
    if (IsOption() && (is_password || is_compound) && !absl::StartsWith(name_, "--no-"))
      kind = kind_;
    if (!LeadingQuote(value).empty()) {
      return EndsString(value) ? void() : Add(is_password ? kind_ : kind, QuotedValue(value));
    }

    // A line of a settings file: one name, and one word.
    const bool is_setting = name_.size() > 8 && InlineValue(value) == LineValue(value);
    FindInline(is_setting && (is_password || is_compound) && StartsLine() ? kind_ : kind, value);
  }

  void InElement(absl::string_view rest) {
    if (absl::ConsumePrefix(&rest, " value=")) return (void)FindStructured(kind_, rest);
    const size_t end = rest.substr(0, kContextBytes / 4).find('>');
    if (end == rest.npos) return;
    rest.remove_prefix(end + 1);
    const bool is_cdata = absl::ConsumePrefix(&rest, "<![CDATA[");
    const size_t size = rest.find(is_cdata ? "]]>" : "<");
    // Without its closing tag, "<password>" is a placeholder in a sentence.
    if (size != rest.npos && (is_cdata || absl::StartsWith(rest.substr(size), "</"))) {
      Add(kind_, rest.substr(0, size));
    }
  }

  // A quick test for the end of "name", "key" or "field".
  bool MayFollowNameField() const {
    const size_t last = before_.find_last_not_of("\\\"' :=>");
    if (last == before_.npos || last < 2) return false;
    const std::string end = absl::AsciiStrToLower(before_.substr(last - 2, 3));
    return end == "ame" || end == "key" || end == "eld";
  }

  bool FindInSiblingField() {
    if (after_.empty() || !absl::StrContains("\"'\\<,\r\n ", after_[0]) || !MayFollowNameField() ||
        !KnownAssignmentForms().name_field.Within(Tail(before_, 24))) {
      return false;
    }
    if (const auto opening =
            KnownAssignmentForms().value_field.AtStart(after_.substr(0, kContextBytes / 2))) {
      const absl::string_view value = after_.substr(opening->size());
      if (opening->back() == '>') {
        Add(kind_, value.substr(0, value.find('<')));
      } else if (!FindStructured(kind_, value)) {
        const bool on_own_line = absl::StrContains(*opening, '\n');
        on_own_line ? FindOnLine(LineValue(value)) : FindInline(kind_, value);
      }
    } else if (const auto earlier = KnownAssignmentForms().earlier_value_field.Within(before_)) {
      Add(kind_, *earlier);
    }
    return true;
  }

  // Handles a value that is in quotes, in brackets, or on later lines.
  bool FindStructured(NameKind kind, absl::string_view value) {
    if (!LeadingQuote(value).empty()) {
      if (is_quoted_ || !EndsString(value) || StartsLine()) Add(kind, QuotedValue(value));
    } else if (value.empty() || value[0] == '\r' || value[0] == '\n' ||
               (value[0] == '{' && !absl::StartsWith(value, "{{"))) {
      FindBeneath(value);
    } else if (value[0] == '[' && !IsPlaceholder(InlineValue(value))) {
      FindInList(kind_, value.substr(1), findings_);
    } else if (value[0] == '|' || value[0] == '>') {
      return FindInBlock(name_, kind_, value, findings_);
    } else if (const auto call = absl::ascii_isupper(value[0])
                                     ? KnownAssignmentForms().wrapper.AtStart(value)
                                     : std::nullopt;
               call && !LeadingQuote(value.substr(call->size())).empty()) {
      Add(InProse(kind), QuotedValue(value.substr(call->size())));
    } else {
      return false;
    }
    return true;
  }

  void FindBeneath(absl::string_view value) {
    const auto opening =
        KnownAssignmentForms().inner_field.AtStart(value.substr(0, kContextBytes / 2));
    if (!opening) return FindInMembers(name_, kind_, absl::StripPrefix(value, "{"), findings_);
    value.remove_prefix(opening->size());
    Add(kind_, LeadingQuote(value).empty() ? InlineValue(value) : QuotedValue(value));
  }

  void FindOnLine(absl::string_view line) {
    const absl::string_view first = line.substr(0, line.find(' '));
    const bool has_more_fields = line.find_first_of("=:", first.size()) != line.npos;
    if (kind_ != NameKind::kCookie && (has_more_fields || kind_ < NameKind::kPassword) &&
        first.size() < line.size()) {
      return FindInline(InProse(kind_), line);
    }
    if (!FindNamedSecret(kind_, line, findings_)) Add(InProse(kind_), first);
  }

  void FindInline(NameKind kind, absl::string_view text) {
    if (kind == NameKind::kCookie) return Add(kind, text.substr(0, text.find_first_of("\"'\\\n")));
    const absl::string_view word = InlineValue(text);
    if (IsScheme(word) && absl::StartsWith(text.substr(word.size()), " ")) {
      // "Authorization: Bearer token is missing" has no token.
      return Add(InProse(kind_), InlineValue(text.substr(word.size() + 1)));
    }
    Add(kind, word);
  }

  void Add(NameKind kind, absl::string_view value) { FindNamedSecret(kind, value, findings_); }

  const absl::string_view name_;
  const NameKind kind_;
  Findings& findings_;
  const absl::string_view before_;
  const absl::string_view after_;
  bool is_quoted_ = false;
};

}  // namespace

absl::string_view NameAround(absl::string_view text, size_t offset, size_t floor) {
  size_t begin = offset;
  size_t end = offset;
  while (begin > floor && (kName.Has(text[begin - 1]) || text[begin - 1] == '/')) --begin;
  while (end < text.size() && kName.Has(text[end])) ++end;
  // The name may follow an escape, as in "\nDB_PASSWORD" or "%26token".
  if (begin > 0 && text[begin - 1] == '\\' && absl::StrContains("nrtu", text[begin])) {
    begin = std::min(offset, begin + (text[begin] == 'u' ? 5 : 1));
  } else if (begin > 0 && text[begin - 1] == '%') {
    begin = std::min(offset, begin + 2);
  }
  return text.substr(begin, end - begin);
}

void FindAssignedSecret(absl::string_view name, NameKind kind, Findings& findings) {
  Reader(name, kind, findings).Find();
}

Assignment WholeLineAssignment(absl::string_view line) {
  line = SkipSpaces(line);
  absl::ConsumePrefix(&line, "\xEF\xBB\xBF");
  if (!absl::ConsumePrefix(&line, "export ") && !absl::ConsumePrefix(&line, "ENV ")) {
    absl::ConsumePrefix(&line, "- ");
  }
  absl::ConsumePrefix(&line, "\"");
  if (line.empty() || !absl::ascii_isalpha(line[0])) return {};
  const absl::string_view name = NameAround(line, 0, 0);
  line = SkipSpaces(absl::StripPrefix(line.substr(name.size()), "\""));
  if (!absl::ConsumePrefix(&line, "=") && !absl::ConsumePrefix(&line, ": ")) return {};
  line = SkipSpaces(line);
  const size_t space = line.find(' ');
  if (space != line.npos && !absl::StartsWith(SkipSpaces(line.substr(space)), "#")) return {};
  line = LineValue(line);
  return {name, LeadingQuote(line).empty() ? line : QuotedValue(line)};
}

bool IsValueAwaitingName(absl::string_view line) {
  return absl::StrContains(line.substr(0, kMaxIndentBytes), "alue") &&
         KnownAssignmentForms().lone_value_field.AtStart(line).has_value();
}

}  // namespace sandy::masking

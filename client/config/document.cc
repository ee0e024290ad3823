#include "client/config/document.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <sstream>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/config/secrets.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

namespace sandy::config {
namespace {

// An error that gives the line and column of the last character of `read`.
absl::Status FaultAt(absl::string_view read, absl::string_view problem) {
  const size_t line = 1 + std::ranges::count(read, '\n');
  const absl::string_view last = read.substr(read.rfind('\n') + 1);
  const auto column = std::ranges::count_if(last, [](char c) { return (c & 0xC0) != 0x80; });
  return absl::InvalidArgumentError(
      absl::StrCat("line ", line, ", column ", std::max<ptrdiff_t>(column, 1), ": ", problem));
}

// The library's explanation, without its position or the text that it quotes, which may be secret.
std::string Explain(absl::string_view what) {
  const size_t dash = what.find(" - ");
  if (dash == absl::string_view::npos) return "this number is too large";
  what.remove_prefix(dash + 3);
  return "not valid JSON: " + Printable(what.substr(0, what.find("; last read")));
}

// A first pass that builds nothing, so that a document is within the limits before it takes memory.
class Checker : public nlohmann::json_sax<Json> {
 public:
  explicit Checker(absl::string_view text) : text_(text), input_(std::string(text)) {}

  absl::Status Run() { return Json::sax_parse(input_, this) ? absl::OkStatus() : fault_; }

  bool null() override { return true; }
  bool boolean(bool) override { return true; }
  bool number_integer(number_integer_t) override { return true; }
  bool number_unsigned(number_unsigned_t) override { return true; }
  bool number_float(number_float_t, const string_t&) override { return true; }
  bool string(string_t&) override { return true; }
  bool binary(binary_t&) override { return true; }
  bool start_object(size_t) override { return Enter(); }
  bool start_array(size_t) override { return Enter(); }
  bool end_object() override { return Leave(); }
  bool end_array() override { return Leave(); }

  bool key(string_t& name) override {
    if (!keys_.back().insert(name).second) {
      return Refuse(absl::StrCat("the key ", Quote(name), " appears twice; keep one"));
    }
    return keys_.back().size() <= kMaxObjectMembers ||
           Refuse(absl::StrCat("an object has more than ", kMaxObjectMembers, " keys"));
  }

  bool parse_error(size_t position, const std::string&, const Json::exception& error) override {
    fault_ = FaultAt(text_.substr(0, position), Explain(error.what()));
    return false;
  }

 private:
  bool Enter() {
    keys_.emplace_back();
    return keys_.size() <= kMaxDocumentDepth ||
           Refuse(absl::StrCat("nested more than ", kMaxDocumentDepth, " levels deep"));
  }
  bool Leave() {
    keys_.pop_back();
    return true;
  }
  bool Refuse(absl::string_view problem) {
    fault_ = FaultAt(text_.substr(0, static_cast<size_t>(input_.tellg())), problem);
    return false;
  }

  absl::string_view text_;
  std::istringstream input_;
  std::vector<std::set<std::string>> keys_;  // Of each open object or array.
  absl::Status fault_;
};

bool IsUtf16(absl::string_view text) {
  return absl::StartsWith(text, "\xFF\xFE") || absl::StartsWith(text, "\xFE\xFF") ||
         (text.size() >= 2 && (text[0] == '\0') != (text[1] == '\0'));
}

size_t EditDistance(absl::string_view a, absl::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (absl::ascii_tolower(letter) == b[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return row.back();
}

// Suggests the name that `word` is probably a typo of, or else lists all of them.
std::string Suggest(absl::string_view word, Field::Names names) {
  word = word.substr(0, 100);
  const auto distance = [word](absl::string_view name) { return EditDistance(word, name); };
  const auto* best = std::ranges::min_element(names, {}, distance);
  if (best != names.end() && distance(*best) <= std::min<size_t>(3, best->size() / 2)) {
    return absl::StrCat("did you mean \"", *best, "\"?");
  }
  return absl::StrCat("use one of: ", absl::StrJoin(names, ", "));
}

bool IsPlainKey(absl::string_view key) {
  return !key.empty() && key.size() <= 100 && std::ranges::all_of(key, [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("_-$", c);
  });
}

}  // namespace

absl::StatusOr<Json> ParseDocument(absl::string_view text, size_t max_bytes) {
  if (text.size() > max_bytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("larger than the limit of ", max_bytes, " bytes"));
  }
  if (IsUtf16(text)) return absl::InvalidArgumentError("this is UTF-16 text; save it as UTF-8");
  absl::ConsumePrefix(&text, "\xEF\xBB\xBF");
  if (absl::StripAsciiWhitespace(text).empty()) {
    return absl::InvalidArgumentError("this is empty, and must hold JSON");
  }
  // The library would treat a NUL as the end of the text, and ignore what follows.
  if (const size_t nul = text.find('\0'); nul != absl::string_view::npos) {
    return FaultAt(text.substr(0, nul + 1), "not valid JSON: a NUL byte");
  }
  RETURN_IF_ERROR(Checker(text).Run());
  std::istringstream input((std::string(text)));
  return Json::parse(input, nullptr, /*allow_exceptions=*/false);
}

absl::StatusOr<Json> ReadDocument(const std::string& path, size_t max_bytes) {
  const absl::StatusOr<std::string> text = ReadFile(path, max_bytes);
  if (!text.ok()) {
    return absl::Status(absl::IsNotFound(text.status()) ? absl::StatusCode::kNotFound
                                                        : absl::StatusCode::kInvalidArgument,
                        Printable(text.status().message()));
  }
  absl::StatusOr<Json> document = ParseDocument(*text, max_bytes);
  if (!document.ok()) return Annotate(document.status(), Printable(path));
  return document;
}

Field::Field(const Json& document) : value_(&document), fault_(std::make_shared<absl::Status>()) {}

void Field::Fail(absl::string_view problem) const {
  fault_->Update(absl::InvalidArgumentError(
      absl::StrCat(path_.empty() ? "the top level" : path_, ": ", problem)));
}

Field Field::Required() const {
  if (!present()) Fail("is missing; add it");
  return *this;
}

Field Field::operator[](absl::string_view key) const {
  const Json* member = nullptr;
  if (present() && Expect(value_->is_object(), "an object")) {
    const auto found = value_->find(std::string(key));
    if (found != value_->end() && !found->is_null()) member = &*found;
  }
  return Child(member,
               IsPlainKey(key) ? absl::StrCat(path_, path_.empty() ? "" : ".", key)
                               : absl::StrCat(path_, "[", Quote(MaskSetting(key)), "]"),
               key);
}

std::vector<Field> Field::Members() const {
  std::vector<Field> members;
  if (!present() || !Expect(value_->is_object(), "an object")) return members;
  for (auto member = value_->begin(); member != value_->end(); ++member) {
    members.push_back((*this)[member.key()]);
  }
  return members;
}

void Field::Keys(Names known) const {
  for (const Field& member : Members()) {
    if (std::ranges::find(known, member.key()) != known.end()) continue;
    return member.Fail("unknown key; " + Suggest(member.key(), known));
  }
}

std::vector<Field> Field::Items(size_t max_items) const {
  std::vector<Field> items;
  if (!present() || !Expect(value_->is_array(), "an array")) return items;
  if (value_->size() > max_items) {
    Fail(absl::StrCat("has ", value_->size(), " entries, and the limit is ", max_items));
    return items;
  }
  for (const Json& item : *value_) {
    items.push_back(Child(&item, absl::StrCat(path_, "[", items.size(), "]"), ""));
    if (item.is_null()) items.back().Fail("must not be null");
  }
  return items;
}

std::vector<std::string> Field::Texts(size_t max_items) const {
  std::vector<std::string> texts;
  for (const Field& item : Items(max_items)) texts.push_back(item.Text());
  return texts;
}

std::string Field::Text(absl::string_view fallback) const {
  if (!present()) return std::string(fallback);
  std::string text = TextOrEmpty();
  if (text.empty()) Fail("must not be empty");
  return text;
}

std::string Field::TextOrEmpty() const {
  if (!present() || !Expect(value_->is_string(), "a string")) return "";
  const auto& text = value_->get_ref<const std::string&>();
  if (!absl::StrContains(text, '\0')) return text;
  Fail("must not hold a NUL character");
  return "";
}

std::string Field::OneOf(Names choices, absl::string_view fallback) const {
  std::string text = Text(fallback);
  if (!present() || std::ranges::find(choices, text) != choices.end()) return text;
  Fail(absl::StrCat(Quote(MaskSetting(text)), " is not known; ", Suggest(text, choices)));
  return "";
}

bool Field::Flag(bool fallback) const {
  return present() && Expect(value_->is_boolean(), "true or false") ? value_->get<bool>()
                                                                    : fallback;
}

uint32_t Field::Number(uint32_t min, uint32_t max, uint32_t fallback) const {
  const std::string wanted = absl::StrCat("a whole number from ", min, " to ", max);
  if (!present() || !Expect(value_->is_number(), wanted)) return fallback;
  const auto number = value_->get<double>();  // So that 5.0 is whole, as it is in JavaScript.
  if (number >= min && number <= max && number == std::floor(number)) {
    return static_cast<uint32_t>(number);
  }
  Fail("must be " + wanted);
  return fallback;
}

Field Field::Child(const Json* value, std::string path, absl::string_view key) const {
  Field child = *this;
  child.value_ = value;
  child.path_ = std::move(path);
  child.key_ = std::string(key);
  return child;
}

bool Field::Expect(bool matches, absl::string_view wanted) const {
  if (matches) return true;
  const char* article = value_->is_null() ? "" : value_->is_structured() ? "an " : "a ";
  Fail(absl::StrCat("must be ", wanted, ", not ", article, value_->type_name()));
  return false;
}

}  // namespace sandy::config

#include "client/approvals/readings.h"

#include <expat.h>

#include <algorithm>
#include <memory>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "client/common/json.h"
#include "client/common/libcurl.h"

namespace sandy::approvals {
namespace {

// Deeper levels line up with this one, so that nesting cannot push anything out of sight.
constexpr size_t kDeepestIndent = 16;

void StartLine(size_t depth, Reading& reading) {
  reading.lines.emplace_back(2 * std::min(depth, kDeepestIndent), ' ');
}

std::string EscapeDecoded(absl::string_view decoded, absl::string_view delimiters,
                          Reading& reading) {
  NoteUndecoded(decoded, reading.cautions);
  return Escape(decoded, reading.cautions, delimiters);
}

// Some servers match names in any letter case.
void NoteName(absl::string_view name, std::set<std::string>& seen, Reading& reading) {
  if (!seen.insert(absl::AsciiStrToLower(name)).second)
    reading.cautions.insert(Caution::kRepeatedName);
}

// Lays out the parser's events. It also spells them again in the two usual ways, with and without
// a space after each colon and comma, to learn whether the layout leaves anything out.
class JsonReader : public nlohmann::json_sax<client::Json> {
 public:
  bool null() override { return AddValue("null"); }
  bool boolean(bool value) override { return AddValue(value ? "true" : "false"); }
  // The parser calls this one only for a number with a minus sign.
  bool number_integer(int64_t value) override {
    return AddValue(value == 0 ? "-0" : absl::StrCat(value));
  }
  bool number_unsigned(uint64_t value) override { return AddValue(absl::StrCat(value)); }
  bool number_float(double /*value*/, const std::string& spelling) override {
    return AddValue(spelling);
  }
  bool string(std::string& value) override {
    StartValue();
    AddString(value);
    return true;
  }
  bool key(std::string& name) override {
    StartValue();
    NoteName(name, open_.back().names, reading_);
    AddString(name);
    Add(": ", ":", ": ");
    follows_name_ = true;
    return true;
  }
  bool start_object(size_t /*size*/) override { return Enter("{"); }
  bool end_object() override { return Leave("}"); }
  bool start_array(size_t /*size*/) override { return Enter("["); }
  bool end_array() override { return Leave("]"); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool parse_error(size_t /*at*/, const std::string& /*token*/,
                   const client::Json::exception& /*error*/) override {
    return false;
  }

  Reading Finish(absl::string_view source) && {
    reading_.is_exact = source == compact_ || source == spaced_;
    return std::move(reading_);
  }

 private:
  struct Container {
    bool is_empty = true;
    std::set<std::string> names;
  };

  void Add(absl::string_view shown, absl::string_view compact, absl::string_view spaced) {
    absl::StrAppend(&reading_.lines.back(), shown);
    absl::StrAppend(&compact_, compact);
    absl::StrAppend(&spaced_, spaced);
  }

  void AddString(const std::string& value) {
    const std::string spelled = client::DumpJson(value);
    Add(absl::StrCat("\"", EscapeDecoded(value, "\"", reading_), "\""), spelled, spelled);
  }

  void StartValue() {
    if (std::exchange(follows_name_, false)) return;
    if (!open_.empty() && !std::exchange(open_.back().is_empty, false)) Add(",", ",", ", ");
    StartLine(open_.size(), reading_);
  }

  bool AddValue(absl::string_view token) {
    StartValue();
    Add(token, token, token);
    return true;
  }

  bool Enter(absl::string_view bracket) {
    AddValue(bracket);
    open_.emplace_back();
    return true;
  }

  bool Leave(absl::string_view bracket) {
    if (!open_.back().is_empty) StartLine(open_.size() - 1, reading_);
    open_.pop_back();
    Add(bracket, bracket, bracket);
    return true;
  }

  Reading reading_ = {.format = "JSON"};
  std::vector<Container> open_;
  bool follows_name_ = false;
  std::string compact_;
  std::string spaced_;
};

// Never exact, since it leaves out comments and the blank space between elements.
class XmlReader {
 public:
  std::optional<Reading> Read(absl::string_view source) && {
    const std::unique_ptr<XML_ParserStruct, decltype(&XML_ParserFree)> parser(
        XML_ParserCreate(nullptr), XML_ParserFree);
    // A document type can declare entities, which make a short text expand into a long one.
    if (parser == nullptr || source.find("<!DOCTYPE") != absl::string_view::npos ||
        source.find('\0') != absl::string_view::npos) {
      return std::nullopt;
    }
    XML_SetUserData(parser.get(), this);
    XML_SetElementHandler(
        parser.get(),
        [](void* self, const char* name, const char** attributes) {
          static_cast<XmlReader*>(self)->Enter(name, attributes);
        },
        [](void* self, const char* name) { static_cast<XmlReader*>(self)->Leave(name); });
    XML_SetCharacterDataHandler(parser.get(), [](void* self, const char* text, int length) {
      static_cast<XmlReader*>(self)->text_.append(text, length);
    });
    if (XML_Parse(parser.get(), source.data(), static_cast<int>(source.size()), XML_TRUE) !=
        XML_STATUS_OK) {
      return std::nullopt;
    }
    return std::move(reading_);
  }

 private:
  void Enter(const char* name, const char** attributes) {
    AddTextBetweenElements();
    StartLine(depth_++, reading_);
    std::string& line = reading_.lines.back();
    absl::StrAppend(&line, "<", Escape(name, reading_.cautions));
    for (; *attributes != nullptr; attributes += 2) {
      absl::StrAppend(&line, " ", Escape(attributes[0], reading_.cautions), "=\"",
                      EscapeDecoded(attributes[1], "\"", reading_), "\"");
    }
    line += ">";
    is_leaf_ = true;
  }

  void Leave(const char* name) {
    if (std::exchange(is_leaf_, false)) {
      reading_.lines.back() += EscapeDecoded(std::exchange(text_, ""), "<", reading_);
    } else {
      AddTextBetweenElements();
      StartLine(depth_ - 1, reading_);
    }
    --depth_;
    absl::StrAppend(&reading_.lines.back(), "</", Escape(name, reading_.cautions), ">");
  }

  void AddTextBetweenElements() {
    const std::string text = std::exchange(text_, "");
    if (absl::StripAsciiWhitespace(text).empty()) return;
    StartLine(depth_, reading_);
    reading_.lines.back() += EscapeDecoded(text, "<", reading_);
  }

  Reading reading_ = {.format = "XML"};
  size_t depth_ = 0;
  bool is_leaf_ = false;
  std::string text_;  // Since the last tag.
};

using CurlText = std::unique_ptr<char, void (*)(void*)>;

std::string PercentEncoded(const std::string& text) {
  const CurlText encoded(
      client::Curl().easy_escape(nullptr, text.c_str(), static_cast<int>(text.size())),
      client::Curl().free);
  return encoded == nullptr ? "" : encoded.get();
}

std::string FormDecoded(absl::string_view text) {
  return PercentDecoded(absl::StrReplaceAll(text, {{"+", " "}}));
}

}  // namespace

std::optional<Reading> ReadJson(absl::string_view text) {
  JsonReader reader;
  if (!client::Json::sax_parse(text.begin(), text.end(), &reader)) return std::nullopt;
  return std::move(reader).Finish(text);
}

std::optional<Reading> ReadXml(absl::string_view text) { return XmlReader().Read(text); }

Reading ReadParameters(absl::string_view text) {
  Reading reading = {.format = "a form"};
  std::set<std::string> names;
  std::vector<std::string> spelled;
  for (const absl::string_view pair : absl::StrSplit(text, '&')) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(pair, absl::MaxSplits('=', 1));
    const std::string name = FormDecoded(parts.first);
    const std::string value = FormDecoded(parts.second);
    NoteName(name, names, reading);
    reading.lines.push_back(absl::StrCat(EscapeDecoded(name, "=", reading),
                                         value.empty() ? " =" : " = ",
                                         EscapeDecoded(value, "", reading)));
    spelled.push_back(absl::StrCat(PercentEncoded(name), "=", PercentEncoded(value)));
  }
  const std::string usual = absl::StrJoin(spelled, "&");
  reading.is_exact = text == usual || text == absl::StrReplaceAll(usual, {{"%20", "+"}});
  return reading;
}

std::string PercentDecoded(absl::string_view text) {
  if (text.empty()) return "";  // curl would take a length of zero for a C string's.
  int length = 0;
  const CurlText decoded(
      client::Curl().easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &length),
      client::Curl().free);
  return decoded == nullptr ? std::string(text) : std::string(decoded.get(), length);
}

}  // namespace sandy::approvals

#include "gateway/aws/documents.h"

#include <expat.h>
#define ZLIB_CONST
#include <zlib.h>

#include <array>
#include <memory>
#include <vector>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "lib/base/limits.h"

namespace sandy::gateway {
namespace {

constexpr size_t kMaxNameBytes = 64;

class JsonReader final : public nlohmann::json::json_sax_t {
 public:
  explicit JsonReader(const FieldVisitor& visit) : visit_(visit) {}

  bool null() override { return true; }
  bool boolean(bool value) override { return Visit(value ? "true" : "false"); }
  bool number_integer(number_integer_t value) override { return Visit(absl::StrCat(value)); }
  bool number_unsigned(number_unsigned_t value) override { return Visit(absl::StrCat(value)); }
  bool number_float(number_float_t, const string_t& text) override { return Visit(text); }
  bool string(string_t& value) override { return Visit(value); }
  bool binary(binary_t&) override { return true; }

  bool start_object(size_t) override {
    path_.emplace_back();
    return ++depth_ <= kMaxDocumentDepth;
  }
  bool key(string_t& key) override {
    visit_({.path = std::span(path_).first(path_.size() - 1), .value = key, .is_key = true});
    path_.back() = FieldName(key);
    return true;
  }
  bool end_object() override {
    path_.pop_back();
    return end_array();
  }
  bool start_array(size_t) override { return ++depth_ <= kMaxDocumentDepth; }
  bool end_array() override {
    --depth_;
    return true;
  }
  bool parse_error(size_t, const std::string&, const nlohmann::json::exception&) override {
    return false;
  }

 private:
  bool Visit(absl::string_view value) {
    visit_({.path = path_, .value = value});
    return true;
  }

  const FieldVisitor& visit_;
  std::vector<std::string> path_;
  size_t depth_ = 0;
};

class XmlReader {
 public:
  explicit XmlReader(const FieldVisitor& visit) : visit_(visit) {}

  bool Read(absl::string_view text) {
    XML_Parser parser = parser_.get();
    if (parser == nullptr) return false;
    XML_SetUserData(parser, this);
    XML_SetElementHandler(parser, Start, End);
    XML_SetCharacterDataHandler(parser, Text);
    // A document type can define entities, which AWS might read in another way.
    XML_SetStartDoctypeDeclHandler(
        parser, [](void* self, const char*, const char*, const char*, int) { Of(self).Stop(); });
    return XML_Parse(parser, text.data(), static_cast<int>(text.size()), 1) == XML_STATUS_OK;
  }

 private:
  static XmlReader& Of(void* self) { return *static_cast<XmlReader*>(self); }

  static std::string LocalName(absl::string_view name) {
    return FieldName(name.substr(name.rfind(':') + 1));
  }

  static void Start(void* self, const char* name, const char** attributes) {
    XmlReader& reader = Of(self);
    reader.path_.push_back(LocalName(name));
    reader.texts_.emplace_back();
    if (reader.path_.size() > kMaxDocumentDepth) reader.Stop();
    for (; *attributes != nullptr; attributes += 2) {
      // A namespace is no value, and S3's looks like an object's URL.
      if (absl::StartsWith(attributes[0], "xmlns")) continue;
      reader.path_.push_back(LocalName(attributes[0]));
      reader.visit_({.path = reader.path_, .value = attributes[1]});
      reader.path_.pop_back();
    }
  }

  static void Text(void* self, const char* text, int size) {
    Of(self).texts_.back().append(text, size);
  }

  static void End(void* self, const char* /*name*/) {
    XmlReader& reader = Of(self);
    const absl::string_view text = absl::StripAsciiWhitespace(reader.texts_.back());
    if (!text.empty()) reader.visit_({.path = reader.path_, .value = text});
    reader.path_.pop_back();
    reader.texts_.pop_back();
  }

  void Stop() { XML_StopParser(parser_.get(), XML_FALSE); }

  const FieldVisitor& visit_;
  const std::unique_ptr<XML_ParserStruct, void (*)(XML_Parser)> parser_{XML_ParserCreate(nullptr),
                                                                        XML_ParserFree};
  std::vector<std::string> path_;
  std::vector<std::string> texts_;  // One for each open element.
};

}  // namespace

std::string FieldName(absl::string_view key) {
  std::string name;
  for (const char c : key) {
    if (absl::ascii_isalnum(c)) name += absl::ascii_tolower(c);
  }
  return name.size() > kMaxNameBytes ? name.substr(name.size() - kMaxNameBytes) : name;
}

absl::Status ReadJson(absl::string_view text, const FieldVisitor& visit) {
  JsonReader reader(visit);
  // The library would take a NUL for the end of the text, and ignore the rest.
  if (!absl::StrContains(text, '\0') &&
      nlohmann::json::sax_parse(text.begin(), text.end(), &reader)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError("it is not well-formed JSON, or is nested too deeply");
}

absl::Status ReadXml(absl::string_view text, const FieldVisitor& visit) {
  if (XmlReader(visit).Read(text)) return absl::OkStatus();
  return absl::InvalidArgumentError(
      "it is not well-formed XML, has a document type, or is nested too deeply");
}

absl::StatusOr<std::string> Gunzip(absl::string_view bytes, size_t max_bytes) {
  constexpr int kGzipOnly = 16 + MAX_WBITS;
  z_stream stream = {};
  if (inflateInit2(&stream, kGzipOnly) != Z_OK) return absl::InternalError("zlib did not start");
  const absl::Cleanup end = [&stream] { inflateEnd(&stream); };
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = bytes.size();
  std::string plain;
  std::array<char, 16 * kKiB> piece = {};
  int result = Z_OK;
  while (result == Z_OK) {
    stream.next_out = reinterpret_cast<Bytef*>(piece.data());
    stream.avail_out = piece.size();
    result = inflate(&stream, Z_NO_FLUSH);
    const size_t size = piece.size() - stream.avail_out;
    if (plain.size() + size > max_bytes) {
      return absl::InvalidArgumentError(
          absl::StrCat("it unpacks to more than ", max_bytes / kMiB, " MiB"));
    }
    plain.append(piece.data(), size);
  }
  if (result != Z_STREAM_END || stream.avail_in != 0) {
    return absl::InvalidArgumentError("it is not one whole gzip stream");
  }
  return plain;
}

}  // namespace sandy::gateway

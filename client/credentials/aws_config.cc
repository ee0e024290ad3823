#include "client/credentials/aws_config.h"

#include <optional>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include "client/credentials/helper.h"
#include "lib/base/text.h"

namespace sandy::client {
namespace {

using Sections = std::map<std::string, IniSection>;

absl::string_view WithoutComment(absl::string_view text) {
  for (size_t i = 1; i < text.size(); ++i) {
    if ((text[i] == '#' || text[i] == ';') && absl::ascii_isblank(text[i - 1])) {
      return text.substr(0, i);
    }
  }
  return text;
}

// Refuses a repeated section or key, as the AWS CLI does. Picking one could select the wrong
// account.
class IniParser {
 public:
  absl::Status AddLine(absl::string_view raw) {
    const absl::string_view line = absl::StripAsciiWhitespace(raw);
    if (line.empty() || line[0] == '#' || line[0] == ';') return absl::OkStatus();
    const size_t indent = line.data() - raw.data();
    if (value_ != nullptr && indent > indent_) {
      absl::StrAppend(value_, "\n", line);
      return absl::OkStatus();
    }
    indent_ = indent;
    return line[0] == '[' ? StartSection(line) : AddSetting(line);
  }

  Sections Finish() { return std::move(sections_); }

 private:
  absl::Status StartSection(absl::string_view line) {
    const size_t end = WithoutComment(line).rfind(']');
    if (end == absl::string_view::npos) return absl::InvalidArgumentError("\"]\" is missing");
    const std::string name(absl::StripAsciiWhitespace(line.substr(1, end - 1)));
    const auto [section, added] = sections_.try_emplace(name);
    if (!added) {
      return absl::InvalidArgumentError("the section " + Quote(name) + " is repeated; keep one");
    }
    section_ = &section->second;
    value_ = nullptr;
    return absl::OkStatus();
  }

  absl::Status AddSetting(absl::string_view line) {
    const size_t sign = line.find_first_of("=:");
    if (sign == absl::string_view::npos || sign == 0) {
      return absl::InvalidArgumentError("expected \"[section]\" or \"key = value\"");
    }
    if (section_ == nullptr) return absl::InvalidArgumentError("a \"[section]\" must come first");
    const std::string key = absl::AsciiStrToLower(absl::StripAsciiWhitespace(line.substr(0, sign)));
    const absl::string_view rest = line.substr(sign + 1);
    // In a command, "#" and ";" may be part of an argument.
    const auto [setting, added] = section_->try_emplace(
        key, absl::StripAsciiWhitespace(key == "credential_process" ? rest : WithoutComment(rest)));
    if (!added) return absl::InvalidArgumentError("this key is repeated in its section; keep one");
    value_ = &setting->second;
    return absl::OkStatus();
  }

  Sections sections_;
  IniSection* section_ = nullptr;
  std::string* value_ = nullptr;  // The one that a line indented beyond `indent_` continues.
  size_t indent_ = 0;
};

absl::StatusOr<Sections> ReadIni(const std::string& path) {
  ASSIGN_OR_RETURN(const std::optional<std::string> text, ReadSettingsFile(path));
  absl::StatusOr<Sections> sections = ParseIni(text.value_or(""));
  if (!sections.ok()) return Annotate(sections.status(), Printable(path));
  return sections;
}

std::string PathOf(const Environment& environment, const char* variable, const char* otherwise) {
  const std::string named = Variable(environment, variable);
  return ExpandHome(environment, named.empty() ? otherwise : named);
}

// The name in a section of the config file, such as "[profile 'My Team']", if it is of this kind.
std::optional<std::string> NameOfKind(absl::string_view kind, const std::string& section) {
  if (section == "default" && kind == "profile") return section;
  const absl::StatusOr<std::vector<std::string>> words = SplitCommand(section);
  if (!words.ok() || words->size() != 2 || words->front() != kind) return std::nullopt;
  return words->back();
}

}  // namespace

absl::StatusOr<Sections> ParseIni(absl::string_view text) {
  const std::string lines = absl::StrReplaceAll(text, {{"\r\n", "\n"}, {"\r", "\n"}});
  IniParser parser;
  int number = 0;
  for (const absl::string_view line : absl::StrSplit(lines, '\n')) {
    RETURN_IF_ERROR(Annotate(parser.AddLine(line), absl::StrCat("line ", ++number)));
  }
  return parser.Finish();
}

std::string AwsProfileSettings::Get(const std::string& key) const {
  for (const IniSection* section : {&credentials, &config}) {
    if (const auto found = section->find(key); found != section->end()) return found->second;
  }
  return "";
}

absl::StatusOr<AwsConfig> LoadAwsConfig(const Environment& environment) {
  AwsConfig config = {
      .config_path = PathOf(environment, "AWS_CONFIG_FILE", "~/.aws/config"),
      .credentials_path = PathOf(environment, "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials")};
  ASSIGN_OR_RETURN(const Sections settings, ReadIni(config.config_path));
  // In order of name, so "[profile default]" replaces "[default]", as in the AWS SDKs.
  for (const auto& [section, values] : settings) {
    if (const auto name = NameOfKind("profile", section)) config.profiles[*name].config = values;
    if (const auto name = NameOfKind("services", section)) config.services[*name] = values;
  }
  ASSIGN_OR_RETURN(const Sections credentials, ReadIni(config.credentials_path));
  for (const auto& [name, values] : credentials) config.profiles[name].credentials = values;
  return config;
}

}  // namespace sandy::client

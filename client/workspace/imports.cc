#include "client/workspace/imports.h"

#include <filesystem>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "policy/languages.h"

namespace sandy::client {
namespace {

// The quoted relative paths that follow `from`, `import` or `import(`. This is no parser: a match
// in a comment copies a file needlessly, and a miss is reported by the type check.
std::vector<std::string> RelativeImports(absl::string_view source) {
  std::vector<std::string> imports;
  for (size_t at = 0; (at = source.find_first_of("\"'`", at)) != absl::string_view::npos; ++at) {
    const absl::string_view rest = source.substr(at + 1, kMaxScriptPathBytes);
    if (!absl::StartsWith(rest, "./") && !absl::StartsWith(rest, "../")) continue;
    const absl::string_view before = absl::StripTrailingAsciiWhitespace(
        absl::StripSuffix(absl::StripTrailingAsciiWhitespace(source.substr(0, at)), "("));
    if (absl::EndsWith(before, "from") || absl::EndsWith(before, "import")) {
      imports.emplace_back(rest.substr(0, rest.find(source[at])));
    }
  }
  return imports;
}

// The files that an import may mean. In TypeScript, "./x.js" can refer to x.ts.
std::vector<std::string> Candidates(const std::string& importer, const std::string& specifier) {
  const std::string path =
      (std::filesystem::path(DirName(importer)) / specifier).lexically_normal();
  absl::string_view stem = path;
  if (path == "../sandy.js") return {};  // The sandbox provides it.
  if (absl::StartsWith(path, "../")) return {path};
  if (absl::ConsumeSuffix(&stem, ".js")) {
    return {path, absl::StrCat(stem, ".ts"), absl::StrCat(stem, ".d.ts")};
  }
  if (absl::ConsumeSuffix(&stem, ".mjs")) return {path, absl::StrCat(stem, ".mts")};
  return {path};
}

// Adds each package and module on the way to `dotted`, which may start with the dots of a relative
// import.
void AddModule(const std::string& importer, absl::string_view dotted,
               std::vector<std::string>& paths) {
  std::filesystem::path folder;
  if (absl::ConsumePrefix(&dotted, ".")) folder = DirName(importer);
  while (absl::ConsumePrefix(&dotted, ".")) folder /= "..";
  for (const absl::string_view part : absl::StrSplit(dotted, '.', absl::SkipEmpty())) {
    folder = (folder / std::string(part)).lexically_normal();
    paths.push_back(folder.string() + ".py");
    paths.push_back(folder / "__init__.py");
  }
}

// In "from a import b, c", each of b and c may be a module too.
std::vector<std::string> PythonImports(const std::string& importer, absl::string_view source) {
  std::vector<std::string> paths;
  for (const absl::string_view line : absl::StrSplit(source, '\n')) {
    const absl::string_view code = line.substr(0, line.find_first_of("#;"));
    const std::vector<absl::string_view> words =
        absl::StrSplit(code, absl::ByAnyChar(" \t\r,()*\\"), absl::SkipEmpty());
    const bool is_from = words.size() >= 3 && words[0] == "from" && words[2] == "import";
    if (!is_from && (words.empty() || words[0] != "import")) continue;
    if (is_from) AddModule(importer, words[1], paths);
    const std::string package =
        is_from ? absl::StrCat(words[1], absl::EndsWith(words[1], ".") ? "" : ".") : "";
    for (size_t i = is_from ? 3 : 1; i < words.size(); ++i) {
      AddModule(importer, absl::StrCat(package, words[i]), paths);
    }
  }
  return paths;
}

// bash finds a neighbour through a path that it computes, as in `source "$(dirname "$0")/lib.sh"`.
// So take what follows the first slash of any word that names a script.
std::vector<std::string> ShellImports(const std::string& importer, absl::string_view source) {
  std::vector<std::string> paths;
  for (const absl::string_view word : absl::StrSplit(source, absl::ByAnyChar(" \t\r\n\"';(){}"))) {
    const size_t slash = word.find('/');
    if (slash == absl::string_view::npos || !policy::LanguageOfScript(word)) continue;
    const std::filesystem::path rest = std::string(word.substr(slash + 1));
    if (rest.is_relative()) paths.push_back((DirName(importer) / rest).lexically_normal());
  }
  return paths;
}

}  // namespace

std::vector<std::string> PossibleImports(const std::string& path, absl::string_view source) {
  const auto language = policy::LanguageOfScript(path);
  if (language == v1::PYTHON) return PythonImports(path, source);
  if (language == v1::SHELL) return ShellImports(path, source);
  std::vector<std::string> paths;
  for (const std::string& specifier : RelativeImports(source)) {
    for (std::string& candidate : Candidates(path, specifier))
      paths.push_back(std::move(candidate));
  }
  return paths;
}

}  // namespace sandy::client

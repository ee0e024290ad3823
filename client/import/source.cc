#include "client/import/source.h"

#include <re2/re2.h>

#include <filesystem>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/config/values.h"
#include "client/import/command_line.h"
#include "client/import/download.h"
#include "client/import/package_settings.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

namespace sandy::importer {
namespace {

using client::Json;
using config::kMaxDocumentBytes;

// Such as "io.github.example/tides@1.2.3".
constexpr LazyRE2 kRegistryName = {
    R"(([A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+)/([\w.-]+)(?:@([\w.+-]+))?)"};
constexpr LazyRE2 kFileName = {R"((?i)^[./~]|\.(jsonc?|json5|txt|md|ya?ml|toml)$)"};

Source Typed(std::string name, const Json& entry) {
  return {.name = std::move(name), .bytes = client::DumpJson(entry), .is_typed = true};
}

absl::StatusOr<Source> FromPackageName(absl::string_view spec, bool is_python) {
  if (!ParsePackage(spec, is_python)) {
    return absl::InvalidArgumentError(
        absl::StrCat("that is not the name of a package on ", is_python ? "PyPI" : "npm"));
  }
  return Typed(absl::StrCat(is_python ? "pypi:" : "npm:", spec),
               {{"command", Json::array({is_python ? "uvx" : "npx", std::string(spec)})}});
}

// The same name often belongs to a stranger in the other registry, so this never guesses.
absl::StatusOr<Source> FromBareName(const std::string& spec, const Ask& ask,
                                    const FindRelease& find_release) {
  const std::string advice = absl::StrCat("write npm:", spec, " or pypi:", spec);
  std::vector<bool> homes;
  for (const bool is_python : {false, true}) {
    const absl::Status found =
        find_release({is_python, ParsePackage(spec, is_python)->name}).status();
    if (found.ok()) homes.push_back(is_python);
    if (found.ok() || absl::IsNotFound(found)) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("to say which registry has it, ", advice, " (", found.message(), ")"));
  }
  if (homes.empty()) {
    return absl::InvalidArgumentError(Quote(spec) + " is no file, and no package on npm or PyPI");
  }
  if (homes.size() == 1) return FromPackageName(spec, homes[0]);
  const std::string both = "both npm and PyPI have " + spec + ", perhaps from different authors";
  const std::string answer =
      ask ? absl::AsciiStrToLower(ask("Take it from npm or pypi (" + both + ")? ").value_or(""))
          : "";
  if (answer == "npm" || answer == "pypi") return FromPackageName(spec, answer == "pypi");
  return absl::InvalidArgumentError(absl::StrCat(both, "; ", advice));
}

absl::StatusOr<Source> FromMcpRegistry(const std::string& owner, const std::string& name,
                                       const std::string& version, const std::string& flag) {
  const absl::string_view base = flag.empty() ? kPublicMcpRegistry : absl::string_view(flag);
  const std::string url =
      absl::StrCat(absl::StripSuffix(base, "/"), "/v0.1/servers/", owner, "%2F", name, "/versions/",
                   version.empty() ? "latest" : absl::StrReplaceAll(version, {{"+", "%2B"}}));
  absl::StatusOr<Downloaded> reply = Fetch({.url = url, .accept = "application/json"});
  if (reply.ok()) return Source{url, std::move(reply->final_url), std::move(reply->bytes)};
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot get ", owner, "/", name, " from the MCP Registry: ", reply.status().message(),
      ". Check the name and version, or give --mcp-registry URL"));
}

absl::StatusOr<Source> FromUrl(const std::string& url, bool yes, const Ask& ask) {
  RETURN_IF_ERROR(Annotate(config::HostOfUrl(url).status(), "the address to import"));
  if (!yes && !ask) {
    return absl::InvalidArgumentError(
        "there is no terminal on which to confirm the download; add --yes. If this is an MCP "
        "server's own address, give it with --url");
  }
  if (!yes && !Confirm(ask, absl::StrCat("Download ", Visible(url), "?"))) {
    return absl::AbortedError("nothing was downloaded, and no file was changed");
  }
  absl::StatusOr<Downloaded> file = Fetch({.url = url});
  if (file.ok()) return Source{url, std::move(file->final_url), std::move(file->bytes)};
  return absl::InvalidArgumentError(
      absl::StrCat("cannot fetch ", url, ": ", file.status().message(),
                   ". Check the address, or download the file and import that. If this is an MCP "
                   "server's own address, give it with --url"));
}

absl::StatusOr<Source> FromFile(const std::string& source) {
  const bool is_stdin = source == "-";
  absl::StatusOr<std::string> bytes =
      is_stdin ? ReadAll(STDIN_FILENO, kMaxDocumentBytes) : ReadFile(source, kMaxDocumentBytes);
  if (!bytes.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat(is_stdin ? "stdin: " : "", bytes.status().message()));
  }
  std::error_code error;
  const std::string path = std::filesystem::absolute(source, error).lexically_normal();
  return Source{.name = is_stdin ? "stdin" : error ? source : path, .bytes = *std::move(bytes)};
}

// For a source that is no file.
absl::StatusOr<Source> FromName(const Flags& flags, const Ask& ask,
                                const FindRelease& find_release) {
  absl::string_view spec = flags.source;
  if (absl::ConsumePrefix(&spec, "npm:")) return FromPackageName(spec, /*is_python=*/false);
  if (absl::ConsumePrefix(&spec, "pypi:")) return FromPackageName(spec, /*is_python=*/true);
  if (RE2::PartialMatch(flags.source, *kFileName)) return FromFile(flags.source);
  if (absl::StrContains(spec, ' ')) return Typed("the command line", {{"command", flags.source}});
  std::string owner;
  std::string name;
  std::string version;
  if (RE2::FullMatch(flags.source, *kRegistryName, &owner, &name, &version)) {
    return FromMcpRegistry(owner, name, version, flags.mcp_registry);
  }
  const bool on_npm = ParsePackage(spec, /*is_python=*/false).has_value();
  const bool on_pypi = ParsePackage(spec, /*is_python=*/true).has_value();
  if (on_npm && on_pypi) return FromBareName(flags.source, ask, find_release);
  return on_npm || on_pypi ? FromPackageName(spec, on_pypi) : FromFile(flags.source);
}

}  // namespace

bool IsUrl(absl::string_view source) {
  const size_t end = source.find("://");
  return end != absl::string_view::npos &&
         std::ranges::all_of(source.substr(0, end), absl::ascii_isalnum);
}

absl::StatusOr<Source> ReadSource(const Options& options, const Ask& ask,
                                  const FindRelease& find_release) {
  const Flags& flags = options.flags;
  if (!options.command.empty()) return Typed("the command line", {{"command", options.command}});
  if (flags.source.empty()) return Typed("--url", {{"url", flags.url}});
  std::error_code absent;
  // A folder may well have the name of the package that was cloned into it.
  const std::filesystem::file_status file = std::filesystem::status(flags.source, absent);
  // A file in a checked-out folder must not take the place of the package that the user named.
  const bool is_name = RE2::PartialMatch(flags.source, "^(npm:|pypi:|@)") ||
                       (RE2::FullMatch(flags.source, *kRegistryName) &&
                        !RE2::PartialMatch(flags.source, *kFileName));
  const bool is_file = flags.source == "-" || (!is_name && exists(file) && !is_directory(file));
  absl::StatusOr<Source> source = IsUrl(flags.source) ? FromUrl(flags.source, flags.yes, ask)
                                  : is_file           ? FromFile(flags.source)
                                                      : FromName(flags, ask, find_release);
  if (source.ok()) return source;
  return absl::Status(source.status().code(), Printable(source.status().message()));
}

}  // namespace sandy::importer

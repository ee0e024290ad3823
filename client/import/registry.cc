#include "client/import/registry.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <nlohmann/json.hpp>

#include "client/config/command.h"
#include "client/config/secrets.h"
#include "client/config/values.h"
#include "client/import/command_line.h"
#include "client/import/names.h"
#include "client/import/package_settings.h"
#include "client/import/pasted.h"
#include "client/import/source.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

namespace sandy::importer {
namespace {

using config::Field;

constexpr size_t kMaxEntries = 200;
constexpr size_t kMaxValueBytes = 4096;

// The member under its camelCase name, or else under the snake_case of older files.
Field Member(const Field& object, absl::string_view camel) {
  if (object[camel].present()) return object[camel];
  std::string snake;
  for (const char c : camel) {
    if (absl::ascii_isupper(c)) snake.push_back('_');
    snake.push_back(absl::ascii_tolower(c));
  }
  return object[snake].present() ? object[snake] : object[camel];
}

// The first of these members that is there. The oldest files have other names for some.
std::string FirstText(std::initializer_list<Field> members) {
  const auto* found = std::ranges::find_if(members, &Field::present);
  return found != members.end() ? found->TextOrEmpty() : "";
}

bool IsRequired(const Field& input) { return Member(input, "isRequired").Flag(false); }

// An input's `value`, or its `default` if `or_default`. A default for a secret is only an example.
std::optional<std::string> Stated(const Field& input, bool or_default) {
  const bool fixed = input["value"].present();
  const Field field = input[fixed ? "value" : "default"];
  if (!field.present() || (!fixed && (!or_default || Member(input, "isSecret").Flag(false)))) {
    return std::nullopt;
  }
  const bool scalar = field.json()->is_number() || field.json()->is_boolean();
  std::string text = scalar ? client::DumpJson(*field.json()) : field.TextOrEmpty();
  if (text.size() <= kMaxValueBytes) return text;
  field.Fail(absl::StrCat("has more than ", kMaxValueBytes, " bytes"));
  return std::nullopt;
}

// The same with its {variables} filled in, or nothing if the user would have to supply one.
std::optional<std::string> ValueOf(const Field& input, bool or_default) {
  const std::optional<std::string> text = Stated(input, or_default);
  if (!text) return std::nullopt;
  std::vector<std::pair<std::string, std::string>> filled;
  for (const Field& variable : input["variables"].Members()) {
    std::string mark = absl::StrCat("{", variable.key(), "}");
    if (!absl::StrContains(*text, mark)) continue;
    std::optional<std::string> value = Stated(variable, /*or_default=*/true);
    if (!value) return std::nullopt;
    filled.emplace_back(std::move(mark), *std::move(value));
  }
  std::string value = absl::StrReplaceAll(*text, filled);
  if (value.size() <= kMaxValueBytes) return value;
  input.Fail(absl::StrCat("has a value of more than ", kMaxValueBytes, " bytes"));
  return std::nullopt;
}

// "run start:stdio" after "bun" names a script in the package's repository.
bool IsScriptCall(const std::vector<std::string>& arguments, const std::string& runner) {
  return arguments.size() == 2 && arguments[0] == "run" &&
         (config::Contains({"bun", "npm", "pnpm", "yarn"}, runner) ||
          absl::StartsWith(arguments[1], "start:"));
}

void ReadArguments(const Field& package, ServerOption& offer) {
  std::vector<std::string> optional;
  for (const Field& argument : Member(package, "packageArguments").Items(kMaxEntries)) {
    const bool named = argument["type"].TextOrEmpty() == "named";
    const std::string name = FirstText({argument["name"], Member(argument, "valueHint")});
    if (std::optional<std::string> value = ValueOf(argument, /*or_default=*/true)) {
      if (named) offer.arguments.push_back(argument["name"].Required().Text());
      offer.arguments.push_back(*std::move(value));
    } else if (!IsRequired(argument)) {
      optional.push_back(name.empty() ? argument.path() : name);
    } else if (offer.missing_argument.empty()) {
      offer.missing_argument = name.empty() ? argument.path() : name;
    }
  }
  if (!optional.empty()) {
    offer.notes.push_back("optional arguments, which can follow --: " + Abridged(optional));
  }
  if (IsScriptCall(offer.arguments, Member(package, "runtimeHint").TextOrEmpty())) {
    offer.notes.push_back(absl::StrCat(
        "the arguments ", Quote(config::MaskSetting(absl::StrJoin(offer.arguments, " "))),
        " are left out: they name a script, not the binary"));
    offer.arguments.clear();
  }
  if (const size_t count = Member(package, "runtimeArguments").Items(kMaxEntries).size();
      count > 0) {
    offer.notes.push_back(absl::StrCat("its runtimeArguments (", count, ") are left out"));
  }
}

void ReadVariables(const Field& package, ServerOption& offer) {
  for (const Field& variable : Member(package, "environmentVariables").Items(kMaxEntries)) {
    const bool required = IsRequired(variable);
    offer.variables.push_back({.name = variable["name"].Required().Text(),
                               .required = required,
                               .value = ValueOf(variable, /*or_default=*/required),
                               .secret = Member(variable, "isSecret").Flag(false)});
  }
}

// Release tooling fills in such a version only when it publishes the file.
bool IsUnfilledVersion(const std::string& version) {
  return version == "0.0.0" || version.find_first_of("${") != std::string::npos ||
         IsStandIn(version);
}

std::string PackageObstacle(const Field& package, const std::string& registry,
                            const ServerOption& offer) {
  if (registry == "oci" || registry == "docker") return "it is a container image";
  if (registry == "mcpb") return "it is an MCP bundle";
  if (registry != "npm" && registry != "pypi") return "Sandy installs only from npm and PyPI";
  // The same name in the public registry may be someone else's package.
  const std::string base = Member(package, "registryBaseUrl").TextOrEmpty();
  const absl::StatusOr<std::string> host = config::HostOfUrl(base);
  if (!base.empty() && host != config::HostOfUrl(offer.is_python ? kPublicPypi : kPublicNpm)) {
    return "it is in another registry, " + host.value_or("whose address cannot be read");
  }
  const std::optional<Package> parsed = ParsePackage(offer.id, offer.is_python);
  if (!parsed || parsed->name != offer.id) {
    return absl::StrCat("that is not the name of ", offer.is_python ? "a PyPI" : "an npm",
                        " package");
  }
  return offer.transport == "stdio" ? "" : "it would listen on a port, and not use stdio";
}

ServerOption ReadPackage(const Field& package) {
  const std::string registry =
      FirstText({Member(package, "registryType"), package["registry_name"]});
  const std::string stated = package["version"].TextOrEmpty();
  ServerOption offer = {.kind = "package",
                        .id = FirstText({package["identifier"], package["name"]}),
                        .transport = package["transport"]["type"].Text("stdio"),
                        .version = IsUnfilledVersion(stated) ? "" : stated,
                        .is_python = registry == "pypi"};
  offer.obstacle = PackageObstacle(package, registry, offer);
  offer.label = Printable(absl::StrCat(registry, " ", IsUrl(offer.id) ? "file" : offer.id));
  if (!offer.obstacle.empty()) return offer;

  if (!offer.version.empty()) absl::StrAppend(&offer.label, "@", Printable(offer.version));
  ReadArguments(package, offer);
  ReadVariables(package, offer);
  if (!offer.arguments.empty() && FindSecretArgument(offer.arguments) == offer.arguments.size()) {
    absl::StrAppend(&offer.label, " with ", Quote(absl::StrJoin(offer.arguments, " ")));
  }
  return offer;
}

void ReadHeaderInputs(const Field& remote, ServerOption& offer) {
  for (const Field& header : remote["headers"].Items(kMaxEntries)) {
    ServerOption::Variable& read = offer.variables.emplace_back();
    read.name = header["name"].Required().Text();
    read.required = IsRequired(header);
    read.value = ValueOf(header, /*or_default=*/read.required);
    read.form = Stated(header, /*or_default=*/false).value_or("");
    read.secret = Member(header, "isSecret").Flag(false) || IsCredentialName(read.name);
    if (read.value && IsHeaderWithheld(read.name, *read.value)) read.value.reset();
  }
}

ServerOption ReadRemote(const Field& remote, const std::string& listed) {
  const std::string type = FirstText({remote["type"], Member(remote, "transportType")});
  ServerOption offer = {.kind = "remote", .id = remote["url"].Required().Text()};
  const bool is_template = absl::StrContains(offer.id, '{');
  const absl::StatusOr<std::string> host = config::HostOfUrl(offer.id);
  offer.label = Printable(
      absl::StrCat(UrlHoldsSecret(offer.id) ? host.value_or("a URL") : offer.id, " (", type, ")"));
  offer.transport = type == "sse" ? "sse" : "http";
  if (config::IsExactVersion(listed) && !IsUnfilledVersion(listed)) offer.version = listed;
  ReadHeaderInputs(remote, offer);
  if (!config::Contains({"sse", "streamable-http", "streamable", "http"}, type)) {
    offer.obstacle = "Sandy speaks only streamable-http and sse to a remote";
  } else if (!host.ok() && !is_template) {  // --url can stand in for a template.
    offer.obstacle = absl::StrCat("its URL ", host.status().message());
  }
  return offer;
}

}  // namespace

bool IsListing(const client::Json& document) {
  return document.is_object() && !document.contains("servers") &&
         (document.contains("packages") || document.contains("remotes"));
}

absl::StatusOr<Listing> ReadListing(const client::Json& document) {
  const Field root(document);
  Listing listing = {.name = BaseName(root["name"].Required().Text())};
  const std::string version = FirstText({root["version"], root["version_detail"]["version"]});
  const auto add = [&listing](ServerOption offer) {
    if (std::ranges::count(listing.offers, offer) == 0) listing.offers.push_back(std::move(offer));
  };
  for (const Field& package : root["packages"].Items(kMaxEntries)) {
    add(ReadPackage(package));
  }
  for (const Field& remote : root["remotes"].Items(kMaxEntries)) add(ReadRemote(remote, version));
  if (listing.offers.empty()) root.Fail("it lists no package and no remote, so nothing can be run");
  RETURN_IF_ERROR(root.status());
  return listing;
}

}  // namespace sandy::importer

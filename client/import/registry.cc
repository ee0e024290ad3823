#include "client/import/registry.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "client/config/command.h"
#include "client/config/manifest.h"
#include "client/config/values.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "policy/packages.h"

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
  for (const Field& argument : Member(package, "packageArguments").Items(kMaxEntries)) {
    const bool named = argument["type"].TextOrEmpty() == "named";
    const std::string name = FirstText({argument["name"], Member(argument, "valueHint")});
    if (std::optional<std::string> value = ValueOf(argument, /*or_default=*/true)) {
      if (named) offer.arguments.push_back(argument["name"].Required().Text());
      offer.arguments.push_back(*std::move(value));
    } else if (!IsRequired(argument)) {
      offer.notes.push_back(
          absl::StrCat("the optional argument ", Quote(name), " has no value, and is left out"));
    } else if (offer.missing_argument.empty()) {
      offer.missing_argument = name.empty() ? argument.path() : name;
    }
  }
  if (IsScriptCall(offer.arguments, Member(package, "runtimeHint").TextOrEmpty())) {
    offer.notes.push_back(absl::StrCat(
        "the arguments ", Quote(absl::StrJoin(offer.arguments, " ")),
        " are left out: they name a package script, and Sandy starts the package's binary. To "
        "pass any, put them after --"));
    offer.arguments.clear();
  }
  if (const size_t count = Member(package, "runtimeArguments").Items(kMaxEntries).size();
      count > 0) {
    offer.notes.push_back(absl::StrCat("its runtimeArguments (", count,
                                       ") are left out: Sandy alone decides how a server is run"));
  }
}

void ReadVariables(const Field& package, ServerOption& offer) {
  for (const Field& variable : Member(package, "environmentVariables").Items(kMaxEntries)) {
    const bool required = IsRequired(variable);
    offer.variables.push_back(
        {variable["name"].Required().Text(), required, ValueOf(variable, /*or_default=*/required)});
  }
}

bool IsPinnable(const std::string& version) {
  return config::IsExactVersion(version) && version != "0.0.0";
}

std::string PackageObstacle(const Field& package, const std::string& registry,
                            const ServerOption& offer) {
  if (registry == "pypi") return "it is a Python package, and Sandy installs only from npm";
  if (registry == "oci" || registry == "docker") {
    return "it is a container image, and Sandy installs only from npm";
  }
  if (registry == "mcpb") return "it is an MCP bundle, and Sandy installs only from npm";
  if (registry != "npm") return "Sandy installs only from npm";
  // The same name in the public registry may be someone else's package.
  const std::string base = Member(package, "registryBaseUrl").TextOrEmpty();
  if (!base.empty() && config::HostOfUrl(base).value_or("") != "registry.npmjs.org:443") {
    return absl::StrCat("it is in another registry, ", Quote(base));
  }
  if (!policy::IsPackageName(offer.id)) return "that is not the name of an npm package";
  if (offer.transport != "stdio") {
    return "it would listen on a port, and Sandy speaks to a package only over stdio";
  }
  if (IsPinnable(offer.version)) return "";
  return absl::StrCat("its version, ", Quote(offer.version),
                      ", is a placeholder, a tag or a range; name a release with --pin VERSION");
}

ServerOption ReadPackage(const Field& package, const std::string& listed, const std::string& pin) {
  const std::string registry =
      FirstText({Member(package, "registryType"), package["registry_name"]});
  const std::string stated = package["version"].TextOrEmpty();
  ServerOption offer = {.kind = "package",
                        .id = FirstText({package["identifier"], package["name"]})};
  offer.version = pin.empty() ? stated : pin;
  offer.transport = package["transport"]["type"].Text("stdio");
  offer.label = Printable(absl::StrCat(registry, " ", offer.id, stated.empty() ? "" : "@", stated,
                                       " (", offer.transport, ")"));
  offer.obstacle = PackageObstacle(package, registry, offer);
  if (!offer.obstacle.empty()) return offer;

  if (offer.version != stated) {
    offer.notes.push_back(
        absl::StrCat("--pin takes the place of the file's version, ", Quote(stated)));
  } else if (!listed.empty() && listed != stated) {
    offer.notes.push_back(absl::StrCat("the file's own version is ", Quote(listed),
                                       "; the package's, ", stated, ", is what is pinned"));
  }
  ReadArguments(package, offer);
  ReadVariables(package, offer);
  if (!offer.arguments.empty()) {
    absl::StrAppend(&offer.label, " with ", Quote(absl::StrJoin(offer.arguments, " ")));
  }
  return offer;
}

void ReadHeaders(const Field& remote, ServerOption& offer) {
  for (const Field& header : remote["headers"].Items(kMaxEntries)) {
    const std::string name = header["name"].Required().Text();
    const std::string form = header["value"].TextOrEmpty();
    const bool is_token =
        absl::EqualsIgnoreCase(name, "Authorization") &&
        (!absl::StrContains(form, ' ') || absl::StartsWithIgnoreCase(form, "Bearer "));
    if (is_token) {
      offer.takes_token = true;
      offer.needs_token = IsRequired(header);
    } else if (IsRequired(header)) {
      offer.obstacle = absl::StrCat("it needs the header ", Quote(name),
                                    ", and Sandy sends only a bearer token");
    } else {
      offer.notes.push_back(absl::StrCat("the optional header ", Quote(name), " is not sent"));
    }
  }
}

ServerOption ReadRemote(const Field& remote, const std::string& listed) {
  const std::string type = FirstText({remote["type"], Member(remote, "transportType")});
  ServerOption offer = {.kind = "remote", .id = remote["url"].Required().Text()};
  offer.label = Printable(absl::StrCat(offer.id, " (", type, ")"));
  offer.transport = type == "sse" ? "sse" : "http";
  if (IsPinnable(listed)) {
    offer.version = listed;
  } else if (!listed.empty()) {
    offer.notes.push_back(
        absl::StrCat("the file's version, ", Quote(listed), ", names no release, and is left out"));
  }
  ReadHeaders(remote, offer);
  if (!config::Contains({"sse", "streamable-http", "streamable", "http"}, type)) {
    offer.obstacle = "Sandy speaks only streamable-http and sse to a remote";
  } else if (absl::StrContains(offer.id, '{')) {
    offer.obstacle = "its URL is a template; fill it in, in a copy of the file, and import that";
  } else if (const auto host = config::HostOfUrl(offer.id); !host.ok()) {
    offer.obstacle = absl::StrCat("its URL ", host.status().message());
  }
  return offer;
}

// "io.example/Tide_Tables" gives "tide-tables".
std::string ServerName(const std::string& listed) {
  std::string last = absl::AsciiStrToLower(BaseName(listed));
  std::ranges::replace_if(last, [](char c) { return !absl::ascii_isalnum(c); }, '-');
  const std::string name = absl::StrJoin(absl::StrSplit(last, '-', absl::SkipEmpty()), "-");
  return config::IsServerName(name) ? name : "";
}

}  // namespace

bool IsListing(const client::Json& document) {
  return document.is_object() && !document.contains("servers") &&
         (document.contains("packages") || document.contains("remotes"));
}

absl::StatusOr<Listing> ReadListing(const client::Json& document, const std::string& pin) {
  const Field root(document);
  Listing listing = {.name = ServerName(root["name"].Required().Text())};
  const std::string version = FirstText({root["version"], root["version_detail"]["version"]});
  const auto add = [&listing](ServerOption offer) {
    if (std::ranges::count(listing.offers, offer) == 0) listing.offers.push_back(std::move(offer));
  };
  for (const Field& package : root["packages"].Items(kMaxEntries)) {
    add(ReadPackage(package, version, pin));
  }
  for (const Field& remote : root["remotes"].Items(kMaxEntries)) add(ReadRemote(remote, version));
  if (listing.offers.empty()) root.Fail("it lists no package and no remote, so nothing can be run");
  RETURN_IF_ERROR(root.status());
  return listing;
}

}  // namespace sandy::importer

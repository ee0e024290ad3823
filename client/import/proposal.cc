#include "client/import/proposal.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include "client/config/values.h"
#include "client/import/choose.h"
#include "client/import/registry.h"
#include "lib/base/text.h"

namespace sandy::importer {
namespace {

using client::Json;
using client::StringMember;
using config::Field;

absl::Status Refused(const absl::Status& fault) {
  return WithCode(absl::StatusCode::kPermissionDenied, fault);
}

std::string Reference(absl::string_view name) { return absl::StrCat("${", name, "}"); }

// The NAME of a "${NAME}", and otherwise empty.
std::string ReferencedVariable(const Json& value) {
  if (!value.is_string()) return "";
  absl::string_view text = value.get_ref<const std::string&>();
  const bool is_reference = absl::ConsumePrefix(&text, "${") && absl::ConsumeSuffix(&text, "}") &&
                            config::IsReferenceName(text);
  return is_reference ? std::string(text) : "";
}

Json Bearer(const std::string& variable) {
  return {{"type", "bearer"}, {"token", Reference(variable)}};
}

bool IsStdio(const Json& entry) { return StringMember(entry, "transport") == "stdio"; }

absl::Status DescribePackage(const ServerOption& offer, const Options& options, Json& entry,
                             std::vector<std::string>& notes) {
  if (!offer.missing_argument.empty() && options.flags.arguments.empty()) {
    return absl::PermissionDeniedError(
        absl::StrCat("the package needs the argument ", Quote(offer.missing_argument),
                     ", and the file gives it no value; put all the server's arguments after --"));
  }
  entry["command"] = Json::array({"npx", "-y", absl::StrCat(offer.id, "@", offer.version)});
  for (const std::string& argument : offer.arguments) entry["command"].push_back(argument);

  std::vector<std::string> left_out;
  for (const ServerOption::Variable& variable : offer.variables) {
    const std::string users = absl::AsciiStrToUpper(variable.name);
    if (options.env.contains(variable.name)) continue;
    if (options.variables.contains(users) || (variable.required && !variable.value)) {
      entry["env"][variable.name] = Reference(users);
    } else if (variable.value) {
      entry["env"][variable.name] = *variable.value;
    } else {
      left_out.push_back(Printable(variable.name));
    }
  }
  if (!left_out.empty()) {
    notes.push_back("optional variables, which --env NAME=VALUE or --allow-env NAME can set: " +
                    absl::StrJoin(left_out, ", "));
  }
  return absl::OkStatus();
}

absl::StatusOr<Proposal> FromListing(const Json& document, const Options& options, const Ask& ask) {
  const absl::StatusOr<Listing> listing = ReadListing(document, options.flags.pin);
  RETURN_IF_ERROR(Refused(listing.status()));
  ASSIGN_OR_RETURN(const ServerOption offer, Choose(listing->offers, options, ask));
  if (listing->name.empty() && options.flags.name.empty()) {
    return absl::InvalidArgumentError(
        "no server's name can be made from the file's; give one with --name");
  }

  Proposal proposal = {.from_registry = true, .notes = offer.notes};
  Json entry = {{"name", listing->name}, {"transport", offer.transport}};
  if (!offer.version.empty()) entry["version"] = offer.version;
  if (offer.kind == "package") {
    RETURN_IF_ERROR(DescribePackage(offer, options, entry, proposal.notes));
  } else {
    entry["url"] = offer.id;
  }
  if (offer.needs_token && options.variables.empty()) {
    const std::string variable =
        ask ? ask("This remote needs a token. Which environment variable holds it? ").value_or("")
            : "";
    if (!config::IsReferenceName(variable)) {
      return absl::PermissionDeniedError(
          "this remote needs a token; name the variable that holds it with --allow-env NAME");
    }
    entry["auth"] = Bearer(variable);
    proposal.answered_variable = variable;
  } else if (offer.takes_token && options.variables.empty()) {
    proposal.notes.emplace_back("it can take a token, which --allow-env NAME supplies");
  }
  proposal.manifest["servers"].push_back(std::move(entry));
  return proposal;
}

absl::StatusOr<Proposal> FromManifest(const Json& document, const Options& options) {
  if (!document.is_object() || !document.contains("servers")) {
    return absl::PermissionDeniedError(
        "this is neither a manifest, which has \"servers\", nor a registry's server.json, which "
        "has \"packages\" or \"remotes\"");
  }
  if (!options.choice.empty() || !options.flags.pin.empty()) {
    return absl::InvalidArgumentError(
        "--remote, --package and --pin are for a registry's server.json, and this is a manifest");
  }
  // Check only as much of its structure as the edits below rely on.
  const Field root(document);
  const std::vector<Field> entries = root["servers"].Items(kMaxServers);
  if (entries.empty()) root["servers"].Fail("is empty, so there is nothing to import");
  for (const Field& entry : entries) {
    entry["name"].Required().Text();
    entry["command"].Items(kMaxArguments);
    entry["allowed_network"].Items(config::kMaxListItems);
    for (const char* key : {"env", "secret_hosts", "auth"}) entry[key].Members();
  }
  RETURN_IF_ERROR(Refused(root.status()));
  return Proposal{.manifest = document};
}

absl::StatusOr<Json*> OnlyServer(Json& servers, absl::string_view flag) {
  if (servers.size() == 1) return &servers[0];
  return absl::InvalidArgumentError(
      absl::StrCat(flag, " needs a file with one server, and this has ", servers.size()));
}

absl::Status SetTools(const Options& options, const Ask& ask, bool from_registry, Json& servers) {
  std::vector<std::string> names;
  for (const Json& entry : servers) names.push_back(StringMember(entry, "name"));
  std::vector<std::vector<std::string>> chosen(names.size());
  for (const auto& [name, tools] : options.tools) {
    const auto found =
        name.empty() && names.size() == 1 ? names.begin() : std::ranges::find(names, name);
    if (found == names.end()) {
      return absl::InvalidArgumentError(
          absl::StrCat("--tools names the server ", Quote(name), ", and this file has ",
                       Printable(absl::StrJoin(names, ", ")), "; write --tools SERVER=TOOL,TOOL"));
    }
    for (const std::string& tool : tools) config::AddOnce(chosen[found - names.begin()], tool);
  }
  if (from_registry) {
    if (chosen[0].empty() && ask) {
      chosen[0] = SplitTools(ToValidUtf8(
          ask("The file lists no tools. Which may " + names[0] + " be asked to run (a,b,c)? ")
              .value_or("")));
    }
    if (chosen[0].empty()) {
      return absl::InvalidArgumentError(
          absl::StrCat("a server.json lists no tools, and only those that you name can be called; "
                       "name them with --tools ",
                       names[0], "=TOOL,TOOL"));
    }
    servers[0]["capabilities"] = chosen[0];
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (!chosen[i].empty()) servers[i]["allowed_tools"] = chosen[i];
  }
  return absl::OkStatus();
}

absl::Status SetArgumentsAndEnv(const Options& options, bool from_registry, Json& servers) {
  if (options.env.empty() && options.flags.arguments.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(Json* const entry, OnlyServer(servers, "--env, like arguments after --,"));
  if (!IsStdio(*entry)) {
    return absl::InvalidArgumentError("a remote takes no --env, and no arguments after --");
  }
  for (const auto& [name, value] : options.env) (*entry)["env"][name] = value;
  if (options.flags.arguments.empty()) return absl::OkStatus();
  if (!from_registry) {
    return absl::InvalidArgumentError(
        "arguments after -- are for a registry's server.json; a "
        "manifest has its own in \"command\"");
  }
  Json& command = (*entry)["command"];
  command.erase(command.begin() + 3, command.end());  // After npx, -y and the package.
  for (const std::string& argument : options.flags.arguments) command.push_back(argument);
  return absl::OkStatus();
}

// If the user allows a variable that the file does not ask for, passes it to the file's only
// server.
absl::Status PassExtraVariables(const Options& options, Json& manifest) {
  const std::vector<std::string> asked = ReferencesIn(manifest);
  for (const auto& [name, hosts] : options.variables) {
    if (config::Contains(asked, name)) continue;
    ASSIGN_OR_RETURN(Json* const entry,
                     OnlyServer(manifest["servers"], absl::StrCat("no server asks for ", name,
                                                                  ", so --allow-env ", name)));
    if (IsStdio(*entry)) {
      (*entry)["env"][name] = Reference(name);
    } else if ((*entry)["auth"].is_null()) {
      (*entry)["auth"] = Bearer(name);
    } else {
      return absl::InvalidArgumentError(
          absl::StrCat("--allow-env ", name,
                       " has no use: a remote takes one token, and this one has its auth"));
    }
  }
  return absl::OkStatus();
}

// The hosts that the user binds a variable to replace any that the file gives.
absl::Status BindVariables(const Options& options, Json& entry) {
  const auto bound_to = [&options](const Json& value) {
    const auto found = options.variables.find(ReferencedVariable(value));
    return found != options.variables.end() ? found->second : std::vector<std::string>();
  };
  const Json env = entry.value("env", Json());
  for (const auto& [name, value] : env.items()) {
    if (const auto hosts = bound_to(value); !hosts.empty()) entry["secret_hosts"][name] = hosts;
  }
  const absl::StatusOr<std::string> remote = config::HostOfUrl(StringMember(entry, "url"));
  for (const Json& value : entry.value("auth", Json())) {
    const std::vector<std::string> hosts = bound_to(value);
    if (hosts.empty() || (remote.ok() && config::CoversHost(hosts, *remote))) continue;
    return absl::PermissionDeniedError(
        absl::StrCat("you bound ", ReferencedVariable(value), " to ", absl::StrJoin(hosts, ", "),
                     ", and the file would send it to ", Quote(StringMember(entry, "url"))));
  }
  return absl::OkStatus();
}

// Adds the newly allowed hosts to an entry's own allowed_network, which would otherwise exclude
// them.
void WidenOwnHosts(const Options& options, Json& servers) {
  if (servers.size() != 1 || !servers[0].value("allowed_network", Json()).is_array()) return;
  Json& own = servers[0]["allowed_network"];
  for (const std::string& host : options.hosts) {
    if (std::find(own.begin(), own.end(), host) == own.end()) own.push_back(host);
  }
}

}  // namespace

absl::StatusOr<Proposal> Propose(const Json& document, const Options& options, const Ask& ask) {
  const bool staged = document.contains("source") && document.contains("manifest");
  ASSIGN_OR_RETURN(Proposal proposal,
                   IsListing(document)
                       ? FromListing(document, options, ask)
                       : FromManifest(staged ? document.at("manifest") : document, options));
  Json& servers = proposal.manifest["servers"];
  if (!options.flags.name.empty()) {
    ASSIGN_OR_RETURN(Json* const entry, OnlyServer(servers, "--name"));
    (*entry)["name"] = options.flags.name;
  }
  RETURN_IF_ERROR(SetArgumentsAndEnv(options, proposal.from_registry, servers));
  RETURN_IF_ERROR(PassExtraVariables(options, proposal.manifest));
  for (Json& entry : servers) RETURN_IF_ERROR(BindVariables(options, entry));
  WidenOwnHosts(options, servers);
  RETURN_IF_ERROR(SetTools(options, ask, proposal.from_registry, servers));
  return proposal;
}

std::vector<std::string> ReferencesIn(const Json& manifest) {
  std::vector<std::string> names;
  for (const Json& entry : manifest.at("servers")) {
    for (const char* key : {"env", "auth"}) {
      for (const Json& value : entry.value(key, Json())) {
        if (std::string name = ReferencedVariable(value); !name.empty()) {
          config::AddOnce(names, std::move(name));
        }
      }
    }
  }
  return names;
}

}  // namespace sandy::importer

#include "client/import/proposal.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "client/config/values.h"
#include "client/import/cloud_access.h"
#include "client/import/editor.h"
#include "client/import/entry.h"
#include "client/import/listing.h"
#include "client/import/names.h"
#include "client/import/pasted.h"
#include "client/import/user_choices.h"
#include "lib/base/text.h"

namespace sandy::importer {
namespace {

using client::Json;
using client::StringMember;
using config::Field;

void AddDraft(Draft draft, Proposal& proposal) {
  proposal.notes[StringMember(draft.entry, "name")] = std::move(draft.notes);
  for (std::string& name : draft.replacements) config::AddOnce(proposal.replacements, name);
  proposal.manifest["servers"].push_back(std::move(draft.entry));
}

// Whether --server names it, as the file spells it or as the config will.
bool IsSelected(const std::string& name, const Options& options) {
  const std::vector<std::string>& wanted = options.flags.servers;
  return wanted.empty() || std::ranges::count(wanted, ServerName(name), ServerName) > 0;
}

absl::Status CheckSelection(const std::vector<std::string>& names, const Options& options) {
  const Flags& flags = options.flags;
  for (const std::string& wanted : flags.servers) {
    if (std::ranges::count(names, ServerName(wanted), ServerName) > 0) continue;
    return absl::InvalidArgumentError(absl::StrCat("--server names ", Quote(wanted),
                                                   ", and this file has ", Abridged(names, 20)));
  }
  const auto count = std::ranges::count_if(
      names, [&options](const std::string& name) { return IsSelected(name, options); });
  if (count == 1 || (flags.name.empty() && flags.pin.empty() && flags.url.empty() &&
                     flags.arguments.empty() && !flags.oauth)) {
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      "--name, --pin, --url, --oauth and arguments after -- are for one server; choose it with "
      "--server NAME: " +
      Abridged(names, 20));
}

absl::StatusOr<std::vector<Launch>> SelectFromEditor(const Json& document, const Options& options) {
  if (!options.choice.empty()) {
    return absl::InvalidArgumentError(
        "--remote and --package are for a registry's server.json; choose with --server NAME");
  }
  ASSIGN_OR_RETURN(std::vector<Launch> launches, ReadEditorFile(document));
  std::vector<std::string> names(launches.size());
  std::ranges::transform(launches, names.begin(), &Launch::name);
  RETURN_IF_ERROR(CheckSelection(names, options));
  std::erase_if(launches, [&](const Launch& launch) { return !IsSelected(launch.name, options); });
  return launches;
}

// For one server among several.
absl::Status CheckWanted(const Launch& launch, const std::string& name, const Options& options,
                         const std::vector<std::string>& taken) {
  if (launch.disabled && options.flags.servers.empty()) {
    return absl::PermissionDeniedError("the file has it disabled; --server takes it anyway");
  }
  if (!config::Contains(taken, name)) return absl::OkStatus();
  return absl::PermissionDeniedError("that name is in use; --server and --name give it another");
}

absl::Status NothingUsable(const Settings& skipped) {
  std::string text = "Sandy can use none of its servers:";
  for (const auto& [name, why] : skipped) absl::StrAppend(&text, "\n  ", name, ": ", why);
  return absl::PermissionDeniedError(text);
}

absl::Status AddLaunches(const std::vector<Launch>& launches, const Options& options,
                         const FindRelease& find_release, std::vector<std::string> taken,
                         Proposal& proposal) {
  for (const Launch& launch : launches) {
    const std::string name = NameFor(launch, options);
    const bool is_alone = launches.size() == 1;
    const absl::Status wanted =
        is_alone ? absl::OkStatus() : CheckWanted(launch, name, options, taken);
    absl::StatusOr<Draft> draft = wanted.ok() ? ToEntry(launch, options, find_release) : wanted;
    if (!draft.ok()) {
      if (is_alone) return draft.status();
      proposal.skipped.emplace_back(name, Printable(draft.status().message()));
      continue;
    }
    taken.push_back(name);
    proposal.hidden_tools[name] = launch.hidden_tools;
    AddDraft(*std::move(draft), proposal);
  }
  return proposal.manifest.is_null() ? NothingUsable(proposal.skipped) : absl::OkStatus();
}

// Checks only as much of its structure as the edits of an import rely on.
absl::StatusOr<std::vector<std::string>> NamesInManifest(const Json& document) {
  const Field root(document);
  const std::vector<Field> entries = root["servers"].Items(kMaxServers);
  if (entries.empty()) root["servers"].Fail("is empty, so there is nothing to import");
  std::vector<std::string> names;
  for (const Field& entry : entries) {
    names.push_back(entry["name"].Required().Text());
    entry["command"].Items(kMaxArguments);
    for (const char* key : {"allowed_network", "allowed_paths"}) {
      entry[key].Items(config::kMaxListItems);
    }
    for (const char* key : {"env", "secret_hosts", "auth", "headers"}) entry[key].Members();
  }
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kPermissionDenied, root.status()));
  return names;
}

absl::Status AddManifest(const Json& document, const Options& options, Proposal& proposal) {
  const Flags& flags = options.flags;
  if (!options.choice.empty() || !flags.pin.empty() || !flags.url.empty() || flags.oauth ||
      !flags.arguments.empty()) {
    return absl::InvalidArgumentError(
        "--remote, --package, --pin, --url, --oauth and arguments after -- are for a vendor's "
        "file, and this is a manifest; edit it instead");
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> names, NamesInManifest(document));
  RETURN_IF_ERROR(CheckSelection(names, options));
  proposal.manifest = document;
  proposal.manifest["servers"] = Json::array();
  for (Json entry : document["servers"]) {
    if (!IsSelected(StringMember(entry, "name"), options)) continue;
    if (!flags.name.empty()) entry["name"] = flags.name;
    absl::StatusOr<Draft> draft = WithoutSecrets(entry);
    RETURN_IF_ERROR(Annotate(draft.status(), Printable(StringMember(entry, "name"))));
    AddDraft(*std::move(draft), proposal);
  }
  return absl::OkStatus();
}

// A staged copy remembers which tools its source excluded.
absl::Status AddStaged(const Json& document, const Options& options, Proposal& proposal) {
  const Field root(document);
  for (const Field& hidden : root["hiddenTools"].Members()) {
    if (!IsSelected(hidden.key(), options)) continue;
    const std::string& name = options.flags.name.empty() ? hidden.key() : options.flags.name;
    proposal.hidden_tools[name] = hidden.Texts(config::kMaxListItems);
  }
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kPermissionDenied, root.status()));
  return AddManifest(document["manifest"], options, proposal);
}

}  // namespace

absl::Status Proposal::Skip(const std::string& server, const absl::Status& why) {
  if (format == Format::kManifest) return why;
  Json& servers = manifest["servers"];
  if (servers.size() == 1 && skipped.empty()) return why;
  skipped.emplace_back(server, Printable(why.message()));
  if (servers.size() == 1) return NothingUsable(skipped);
  servers.erase(std::find_if(servers.begin(), servers.end(), [&server](const Json& entry) {
    return StringMember(entry, "name") == server;
  }));
  return absl::OkStatus();
}

absl::StatusOr<Proposal> Propose(const Json& document, const Options& options, const Ask& ask,
                                 const FindRelease& find_release,
                                 const std::vector<std::string>& taken) {
  Proposal proposal;
  if (IsFromRegistry(document)) {
    proposal.format = Format::kRegistry;
    ASSIGN_OR_RETURN(const Launch launch, ChooseFromRegistry(document, options, ask));
    RETURN_IF_ERROR(AddLaunches({launch}, options, find_release, taken, proposal));
  } else if (document.contains("source") && document.contains("manifest")) {
    RETURN_IF_ERROR(AddStaged(document, options, proposal));
  } else if (document.contains("servers") && document["servers"].is_array()) {
    RETURN_IF_ERROR(AddManifest(document, options, proposal));
  } else {
    proposal.format = Format::kEditor;
    ASSIGN_OR_RETURN(const std::vector<Launch> launches, SelectFromEditor(document, options));
    RETURN_IF_ERROR(AddLaunches(launches, options, find_release, taken, proposal));
  }
  RETURN_IF_ERROR(SetCloudAccess(options, ask, proposal));
  RETURN_IF_ERROR(ApplyUserChoices(options, proposal));
  return proposal;
}

std::vector<std::string> ReferencesOf(const Json& entry) {
  std::vector<std::string> names;
  for (const char* key : {"env", "auth", "headers"}) {
    for (const Json& value : entry.value(key, Json())) {
      if (!value.is_string()) continue;
      for (std::string& name : VariablesIn(value.get<std::string>())) {
        config::AddOnce(names, std::move(name));
      }
    }
  }
  return names;
}

std::vector<std::string> ReferencesIn(const Json& manifest) {
  std::vector<std::string> names;
  for (const Json& entry : manifest.at("servers")) {
    for (std::string& name : ReferencesOf(entry)) config::AddOnce(names, std::move(name));
  }
  return names;
}

bool IsStdio(const Json& entry) { return StringMember(entry, "transport") == "stdio"; }

}  // namespace sandy::importer

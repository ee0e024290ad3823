#include "client/import/listing.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/config/values.h"
#include "client/import/choose.h"
#include "client/import/names.h"
#include "client/import/pasted.h"
#include "client/import/registry.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

namespace sandy::importer {
namespace {

using client::Json;
using client::StringMember;
using Input = ServerOption::Variable;

bool IsRegistryRecord(const Json& value) {
  return IsListing(value) || (value.contains("server") && value["server"].contains("name") &&
                              (value.contains("_meta") || IsListing(value["server"])));
}

// Older replies have the server's own members beside `_meta`.
Json ListingOf(const Json& record) {
  return IsListing(record) || !record.contains("server") ? record : record["server"];
}

// What the registry itself says of a record.
Json RegistryFacts(const Json& record) {
  constexpr const char* kKey = "io.modelcontextprotocol.registry/official";
  const bool is_there = record.contains("_meta") && record["_meta"].contains(kKey) &&
                        record["_meta"][kKey].is_object();
  return is_there ? record["_meta"][kKey] : Json::object();
}

// A search lists several servers, and several versions of each.
absl::StatusOr<const Json*> ChooseRecord(const Json& records, const Options& options) {
  const std::vector<std::string>& wanted = options.flags.servers;
  std::vector<std::string> all;
  std::vector<const Json*> matches;
  for (const Json& record : records) {
    const std::string name = StringMember(ListingOf(record), "name");
    if (all.size() < config::kMaxListItems) config::AddOnce(all, name);
    if (wanted.empty() || config::Contains(wanted, name) ||
        config::Contains(wanted, BaseName(name))) {
      matches.push_back(&record);
    }
  }
  const auto differs = [&matches](const Json* record) {
    return StringMember(ListingOf(*record), "name") != StringMember(ListingOf(*matches[0]), "name");
  };
  if (matches.empty() || std::ranges::any_of(matches, differs)) {
    return absl::InvalidArgumentError("choose one of this reply's servers with --server NAME: " +
                                      Abridged(all, 10));
  }
  const auto latest = std::ranges::find_if(matches, [](const Json* record) {
    return RegistryFacts(*record).value("isLatest", Json()) == true;
  });
  if (latest != matches.end()) return *latest;
  if (matches.size() == 1) return matches[0];
  return absl::PermissionDeniedError(
      "it lists several versions, and not the latest; import the server by its name instead");
}

absl::Status ListPackage(const ServerOption& offer, const Options& options, Launch& launch) {
  if (!offer.missing_argument.empty() && options.flags.arguments.empty()) {
    return absl::PermissionDeniedError(
        absl::StrCat("the package needs the argument ", Quote(offer.missing_argument),
                     ", and the file gives it no value; put all the server's arguments after --"));
  }
  launch.package = {offer.is_python, offer.id, offer.version};
  launch.arguments = offer.arguments;
  std::vector<std::string> left_out;
  size_t secrets = 0;  // Listed first, as a user most likely needs those.
  for (const Input& variable : offer.variables) {
    const std::string users = absl::AsciiStrToUpper(variable.name);
    if (options.env.contains(variable.name)) continue;
    if (options.variables.contains(users) || (variable.required && !variable.value)) {
      launch.env.emplace_back(variable.name, Reference(users));
    } else if (variable.value) {
      launch.env.emplace_back(variable.name, *variable.value);
    } else {
      const size_t place = variable.secret ? secrets++ : left_out.size();
      left_out.insert(left_out.begin() + static_cast<ptrdiff_t>(place), variable.name);
    }
  }
  if (!left_out.empty()) {
    launch.notes.push_back("optional variables, which --env or --allow-env can set: " +
                           Abridged(left_out));
  }
  return absl::OkStatus();
}

// The optional header that a variable of the user's is for, if no required one needs it.
const Input* HeaderForToken(const std::vector<Input>& headers) {
  const auto is_open = [](const Input& header) { return header.required && !header.value; };
  if (std::ranges::any_of(headers, is_open)) return nullptr;
  auto found = std::ranges::find_if(headers, [](const Input& header) {
    return absl::EqualsIgnoreCase(header.name, "Authorization");
  });
  if (found == headers.end()) found = std::ranges::find_if(headers, &Input::secret);
  return found != headers.end() ? &*found : nullptr;
}

void ListRemote(const ServerOption& offer, const Options& options, Launch& launch) {
  launch.url = offer.id;
  launch.transport = offer.transport;
  launch.listed_version = offer.version;
  const Input* const token = options.variables.empty() ? nullptr : HeaderForToken(offer.variables);
  std::vector<std::string> left_out;
  for (const Input& header : offer.variables) {
    if (header.value || header.required || &header == token) {
      launch.headers.emplace_back(header.name, header.value.value_or(header.form));
    } else {
      left_out.push_back(header.name);
    }
  }
  if (!left_out.empty()) {
    launch.notes.push_back("optional headers that are not sent: " + Abridged(left_out));
  }
}

}  // namespace

bool IsFromRegistry(const Json& document) {
  if (!document.contains("servers")) return IsRegistryRecord(document);
  const Json& records = document["servers"];
  return records.is_array() && std::any_of(records.begin(), records.end(), IsRegistryRecord);
}

absl::StatusOr<Launch> ChooseFromRegistry(const Json& document, const Options& options,
                                          const Ask& ask) {
  const Json* record = &document;
  if (document.contains("servers")) {
    ASSIGN_OR_RETURN(record, ChooseRecord(document["servers"], options));
  }
  std::string status = StringMember(RegistryFacts(*record), "status");
  if (status.empty()) status = StringMember(ListingOf(*record), "status");
  if (status == "deleted") {
    return absl::PermissionDeniedError(
        "the registry has deleted this server, as it does with spam and malware");
  }
  const absl::StatusOr<Listing> listing = ReadListing(ListingOf(*record));
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kPermissionDenied, listing.status()));
  ASSIGN_OR_RETURN(const ServerOption offer, Choose(listing->offers, options, ask));

  Launch launch = {.name = listing->name, .notes = offer.notes, .listed_version = ""};
  if (status == "deprecated") launch.notes.emplace_back("its publisher has deprecated it");
  if (offer.kind == "remote") {
    ListRemote(offer, options, launch);
  } else {
    RETURN_IF_ERROR(ListPackage(offer, options, launch));
  }
  return launch;
}

}  // namespace sandy::importer

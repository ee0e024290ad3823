#include "sandyctl/bundle_view.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "client/bundle/key_file.h"
#include "lib/base/text.h"

namespace sandy::ctl {
namespace {

using client::Json;
using evidence::Authenticity;

constexpr size_t kMaxProblemsShown = 200;
constexpr size_t kMaxFilesShown = 20;
constexpr const char* kHowToGetKeys =
    "ask for the output of `sandyctl key show` on the host that wrote the report, by another way "
    "than the bundle came, and give that file with --key";

void AddFirstRows(const char* label, const std::vector<std::string>& lines,
                  std::vector<Row>& rows) {
  const size_t shown = std::min(lines.size(), kMaxFilesShown);
  for (size_t i = 0; i < shown; ++i) rows.push_back({label, lines[i]});
  if (shown < lines.size())
    rows.push_back({label, absl::StrCat("and ", lines.size() - shown, " more; --json has all")});
}

std::string MissingKeyLines(const bundle::Verdict& verdict, const TrustedKeys& trusted) {
  if (verdict.missing_keys.empty()) return "";
  const std::string holder = trusted.file.empty() ? "this host" : Printable(trusted.file);
  std::string text;
  for (const std::string& id : verdict.missing_keys) {
    absl::StrAppend(&text, "? ", verdict.receipt ? "a run's" : "the report's",
                    " receipt names the key ", id, ", which ", holder, " does not have\n");
  }
  absl::StrAppend(&text, "  ", holder, " has: ", absl::StrJoin(trusted.keys.ids(), ", "), "\n");
  return absl::StrCat(
      text,
      verdict.receipt
          ? "  That key is older than the report's. If the host no longer lists it, it was "
            "withdrawn."
          : "  It is another host's key, or one that is newer than these, or a forger's.",
      "\n  To find out, ", kHowToGetKeys, ".\n");
}

std::string ResultWords(const bundle::Verdict& verdict) {
  if (verdict.authenticity() == Authenticity::kAltered) return "ALTERED";
  if (verdict.authenticity() == Authenticity::kUnknownKey) return "UNKNOWN KEY";
  return verdict.inventory.absent.empty() ? "GENUINE" : "GENUINE, with the parts above absent";
}

const char* ResultName(Authenticity authenticity) {
  if (authenticity == Authenticity::kGenuine) return "genuine";
  return authenticity == Authenticity::kAltered ? "altered" : "unknown-key";
}

}  // namespace

absl::StatusOr<TrustedKeys> ChooseKeys(const Context& context, const std::string& key_file) {
  if (!key_file.empty()) {
    ASSIGN_OR_RETURN(evidence::PublicKeys keys, bundle::ReadKeyFile(key_file));
    return TrustedKeys{std::move(keys), key_file};
  }
  const absl::StatusOr<v1::HostKeys> own = context.daemon.GetKeys();
  if (!own.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a bundle is checked against the public key of its host, and no sandyd here gave one; ",
        kHowToGetKeys));
  }
  ASSIGN_OR_RETURN(evidence::PublicKeys keys,
                   evidence::PublicKeys::Parse(absl::StrJoin(own->public_keys(), "")));
  return TrustedKeys{std::move(keys), ""};
}

std::string BundleVerdictToText(const bundle::Verdict& verdict, const TrustedKeys& trusted) {
  std::vector<Row> rows = {
      {"keys:", trusted.file.empty() ? "this host's, since no --key was given" : trusted.file}};
  if (const auto& receipt = verdict.receipt) {
    rows.push_back({"report:", receipt->id()});
    rows.push_back({"session:", receipt->contents().session()});
    rows.push_back(
        {"signed:", absl::StrCat(receipt->signed_at(), " for ", receipt->contents().user())});
  }
  for (const std::string& id : verdict.signing_keys) rows.push_back({"by key:", id});
  if (verdict.authenticity() == Authenticity::kGenuine) {
    rows.push_back(
        {"checked:", absl::StrCat(verdict.claims, " claim(s), ", verdict.gaps, " gap(s)")});
    AddInventoryRows(verdict.inventory, rows);
    AddFirstRows("unchecked:", verdict.unchecked, rows);
  }
  std::vector<std::string> details;
  details.reserve(verdict.alterations.size());
  for (const bundle::Alteration& found : verdict.alterations) details.push_back(found.detail);
  return absl::StrCat(FormatTable(std::move(rows)), ProblemLines(details, verdict.alteration_count),
                      MissingKeyLines(verdict, trusted), "RESULT: ", ResultWords(verdict), "\n");
}

Json BundleVerdictToJson(const bundle::Verdict& verdict, const TrustedKeys& trusted) {
  const bool is_genuine = verdict.authenticity() == Authenticity::kGenuine;
  Json json = {{"ok", is_genuine},
               {"result", ResultName(verdict.authenticity())},
               {"keysFrom", trusted.file.empty() ? "host" : "file"}};
  if (const auto& receipt = verdict.receipt) {
    json["reportId"] = Printable(receipt->id());
    json["session"] = Printable(receipt->contents().session());
    json["user"] = Printable(receipt->contents().user());
    json["signedAt"] = Printable(receipt->signed_at());
  }
  json["signedBy"] = verdict.signing_keys;
  json["missingKeys"] = verdict.missing_keys;
  if (is_genuine) {
    json["claims"] = verdict.claims;
    json["gaps"] = verdict.gaps;
    AddInventoryMembers(verdict.inventory, json);
    json["unchecked"] = verdict.unchecked;
  }
  json["problemCount"] = verdict.alteration_count;
  json["problems"] = Json::array();
  for (const bundle::Alteration& found : verdict.alterations) {
    Json& item = json["problems"].emplace_back(Json{{"kind", found.kind}});
    if (!found.file.empty()) item["file"] = found.file;
    if (!found.run.empty()) item["run"] = found.run;
    if (found.claim != 0) item["ref"] = found.claim;
    item["detail"] = found.detail;
  }
  return json;
}

void AddInventoryRows(const bundle::Inventory& inventory, std::vector<Row>& rows) {
  rows.push_back({"includes:",
                  absl::StrCat("the report, ", inventory.runs, " run(s), ", inventory.code_files,
                               " file(s) of code, ", inventory.data_files.size(), " data file(s), ",
                               inventory.bodies, " part(s) of requests and replies")});
  AddFirstRows("data:", inventory.data_files, rows);
  std::vector<std::string> lines;
  for (const bundle::Absence& absence : inventory.absent) {
    const std::string what = absence.file == bundle::kBodiesFolder
                                 ? absl::StrCat(absence.count, " part(s) of requests and replies")
                                 : absence.file;
    lines.push_back(absl::StrCat(what, ": ", absence.why));
  }
  AddFirstRows("absent:", lines, rows);
}

void AddInventoryMembers(const bundle::Inventory& inventory, Json& json) {
  json["includes"] = {{"runs", inventory.runs},
                      {"codeFiles", inventory.code_files},
                      {"dataFiles", inventory.data_files},
                      {"bodies", inventory.bodies}};
  json["absent"] = Json::array();
  for (const bundle::Absence& absence : inventory.absent) {
    json["absent"].push_back({{"file", Printable(absence.file)},
                              {"count", absence.count},
                              {"why", Printable(absence.why)}});
  }
}

std::string ProblemLines(const std::vector<std::string>& details, size_t total) {
  std::string text;
  const size_t shown = std::min(details.size(), kMaxProblemsShown);
  for (size_t i = 0; i < shown; ++i) absl::StrAppend(&text, "✗ ", details[i], "\n");
  if (shown < total) absl::StrAppend(&text, "✗ and ", total - shown, " more; see --json\n");
  return text;
}

}  // namespace sandy::ctl

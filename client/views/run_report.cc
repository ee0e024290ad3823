#include "client/views/run_report.h"

#include <algorithm>
#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/approvals/steps.h"
#include "client/common/terminal_filter.h"
#include "client/views/masked_counts.h"
#include "client/views/snippet_result.h"
#include "lib/base/text.h"

namespace sandy::client {
namespace {

constexpr size_t kFew = 3;

struct Ending {
  v1::RunResult::Outcome outcome;
  int exit_code;
};

Ending EndingFor(absl::StatusCode code) {
  switch (code) {
    case absl::StatusCode::kOk:
      return {v1::RunResult::OK, 0};
    case absl::StatusCode::kInvalidArgument:
    case absl::StatusCode::kNotFound:
    case absl::StatusCode::kAlreadyExists:
    case absl::StatusCode::kOutOfRange:
      return {v1::RunResult::BAD_REQUEST, 2};
    case absl::StatusCode::kPermissionDenied:
      return {v1::RunResult::REFUSED, 3};
    case absl::StatusCode::kUnavailable:
      return {v1::RunResult::NO_BOUNDARY, 4};
    case absl::StatusCode::kCancelled:
      return {v1::RunResult::CANCELLED, 137};
    default:
      return {v1::RunResult::FAILED, 1};
  }
}

// The members of `names`, or if they are many their number.
std::string FewOrCount(const std::set<std::string>& names, absl::string_view plural) {
  return names.size() <= kFew ? absl::StrJoin(names, ", ")
                              : absl::StrCat(names.size(), " ", plural);
}

// Names the credentials or region that came from a variable or the grant, which the caller might
// not expect.
std::string SourcesNote(const v1::RunResult& result) {
  if (result.credentials_source() == "grant" && result.region_source() == "grant") {
    return ", with the grant's credentials and region";
  }
  std::vector<std::string> notes;
  for (const auto& [what, source] : {std::pair{"credentials", result.credentials_source()},
                                     {"region", result.region_source()}}) {
    if (absl::StartsWith(source, "AWS_")) notes.push_back(absl::StrCat(what, " from ", source));
    if (source == "grant") notes.push_back(absl::StrCat(what, " from the grant"));
  }
  return notes.empty() ? "" : absl::StrCat(", with ", absl::StrJoin(notes, " and "));
}

std::vector<std::string> WarningsOf(const RunReport& report) {
  std::vector<std::string> warnings = report.warnings;
  for (const v1::AccountUse& use : report.result().accounts()) {
    if (!use.region_assumed()) continue;
    warnings.push_back(absl::StrCat("no region was given, so Sandy assumed ", use.region(),
                                    "; for another, pass region (--region) or set AWS_REGION"));
    break;
  }
  return warnings;
}

// Leaves out the requests that wait for approval, which are reported as that.
std::vector<v1::Refusal> FinalRefusals(const v1::RunResult& result) {
  std::vector<v1::Refusal> refusals;
  for (const v1::Refusal& refusal : result.refusals()) {
    const auto is_its_approval = [&refusal](const v1::Approval& approval) {
      return absl::StrContains(refusal.reason(), approval.id() + " is pending");
    };
    if (std::ranges::none_of(result.approvals(), is_its_approval)) refusals.push_back(refusal);
  }
  return refusals;
}

MaskedCounts CountsOf(const v1::RunResult& result) {
  MaskedCounts counts;
  for (const v1::MaskedValues& values : result.masked())
    counts.Add(values.action(), values.count());
  return counts;
}

Json AccountToJson(const v1::AccountUse& use, const std::string& region) {
  Json json = Json::object();
  if (!use.account_id().empty()) json["account"] = use.account_id();
  json["region"] = region;
  if (!use.profile().empty()) json["profile"] = use.profile();
  if (!use.role_arn().empty()) json["role"] = use.role_arn();
  return json;
}

// An entry for each identity and region, but only one for an identity that used many regions.
Json AccountsToJson(const v1::RunResult& result) {
  std::vector<std::pair<const v1::AccountUse*, std::vector<std::string>>> identities;
  for (const v1::AccountUse& use : result.accounts()) {
    auto same = std::ranges::find_if(identities, [&use](const auto& identity) {
      const v1::AccountUse& first = *identity.first;
      return first.account_id() == use.account_id() && first.profile() == use.profile() &&
             first.role_arn() == use.role_arn();
    });
    if (same == identities.end()) same = identities.insert(same, {&use, {}});
    same->second.push_back(use.region());
  }
  Json accounts = Json::array();
  for (const auto& [use, regions] : identities) {
    if (regions.size() <= kFew) {
      for (const std::string& region : regions) accounts.push_back(AccountToJson(*use, region));
    } else {
      accounts.push_back(AccountToJson(*use, regions.front()));
      accounts.back()["regions"] = regions;
    }
  }
  return accounts;
}

}  // namespace

int ExitCode(const absl::Status& status) { return EndingFor(status.code()).exit_code; }

RunReport NotStarted(const absl::Status& error) {
  const Ending ending = EndingFor(error.code());
  RunReport report = {.start_error = error};
  v1::RunResult& result = *report.run.mutable_result();
  result.set_outcome(ending.outcome);
  result.set_exit_code(ending.exit_code);
  result.set_detail(StripEscapes(error.message()));
  report.output = ReasonLine(result);
  return report;
}

std::string OutcomeName(v1::RunResult::Outcome outcome) {
  return absl::AsciiStrToLower(v1::RunResult::Outcome_Name(outcome));
}

std::string ReasonLine(const v1::RunResult& result) {
  const bool exited =
      result.outcome() == v1::RunResult::OK || result.outcome() == v1::RunResult::SCRIPT_ERROR;
  if (exited && result.detail().empty()) return "";
  return absl::StrCat("[sandy] ", OutcomeName(result.outcome()),
                      result.detail().empty() ? "" : ": ",
                      absl::StripTrailingAsciiWhitespace(StripEscapes(result.detail())), "\n");
}

std::string UsageLine(const v1::RunResult& result) {
  std::set<std::string> accounts;
  std::set<std::string> regions;
  for (const v1::AccountUse& use : result.accounts()) {
    const std::string id = use.account_id().empty() ? "an unknown account" : use.account_id();
    const bool named = !use.profile().empty() && use.role_arn().empty();
    accounts.insert(named ? absl::StrCat(id, " (", use.profile(), ")") : id);
    regions.insert(use.region());
  }
  std::vector<std::string> parts;
  if (!accounts.empty()) {
    parts.push_back(absl::StrCat("AWS: ", FewOrCount(accounts, "accounts"), " in ",
                                 FewOrCount(regions, "regions"), SourcesNote(result)));
  }
  if (!result.kubernetes_contexts().empty()) {
    parts.push_back("Kubernetes: " + absl::StrJoin(result.kubernetes_contexts(), ", "));
  }
  return parts.empty() ? "" : absl::StrCat("[sandy] ", Printable(absl::StrJoin(parts, "; ")), "\n");
}

std::string RunNotices(const RunReport& report) {
  std::string text = UsageLine(report.result());
  if (const std::string masked = CountsOf(report.result()).ToText(); !masked.empty()) {
    absl::StrAppend(&text, "[sandy] ", masked, "\n");
  }
  for (const std::string& warning : WarningsOf(report)) {
    absl::StrAppend(&text, "[sandy] warning: ", Printable(warning), "\n");
  }
  for (const v1::Refusal& refusal : FinalRefusals(report.result())) {
    const std::string opening = absl::StrCat("Sandy refused ", refusal.action(), ": ");
    absl::StrAppend(&text, "[sandy] refused ", Printable(refusal.action()),
                    refusal.count() > 1 ? absl::StrCat(" (", refusal.count(), " times)") : "", ": ",
                    Printable(absl::StripPrefix(refusal.reason(), opening)), "\n");
  }
  for (const std::string& sentence : approvals::RunSentences(report.result().approvals())) {
    absl::StrAppend(&text, "[sandy] ", sentence, "\n");
  }
  return text;
}

Json ToJson(const v1::RunResult& result) {
  Json json = {{"exitCode", result.exit_code()}, {"outcome", OutcomeName(result.outcome())}};
  if (!result.detail().empty()) json["detail"] = result.detail();
  approvals::AddToResult(result.approvals(), json);
  for (const v1::Refusal& refusal : FinalRefusals(result)) {
    json["refused"].push_back(
        {{"action", refusal.action()}, {"reason", refusal.reason()}, {"count", refusal.count()}});
  }
  CountsOf(result).AddTo(json);
  if (!result.accounts().empty()) json["accounts"] = AccountsToJson(result);
  if (!result.credentials_source().empty()) {
    json["credentialsSource"] = result.credentials_source();
    json["regionSource"] = result.region_source();
  }
  const auto& contexts = result.kubernetes_contexts();
  if (!contexts.empty()) json["kubeContext"] = contexts[0];
  if (contexts.size() > 1) json["kubeContexts"] = std::vector(contexts.begin(), contexts.end());
  return json;
}

std::string RegionOf(const RunReport& report) {
  const v1::RunResult& result = report.result();
  const bool only_kubernetes =
      !result.kubernetes_contexts().empty() && result.accounts().empty() && report.account.empty();
  return only_kubernetes ? "" : report.run.region();
}

Json RunMetadataJson(const RunReport& report) {
  Json json = report.run.has_result() ? ToJson(report.result()) : Json::object();
  if (!report.session_name.empty()) json["sessionName"] = report.session_name;
  if (!report.account.empty()) json["account"] = report.account;
  if (const std::string region = RegionOf(report); !region.empty()) json["region"] = region;
  if (const auto warnings = WarningsOf(report); !warnings.empty()) json["warnings"] = warnings;
  return json;
}

Json ToJson(const RunReport& report) {
  Json json = Json::object();
  if (report.detached) {
    json.update({{"executionId", report.run.id()}, {"state", "pending"}});
  } else {
    json["output"] = report.output;
    json.update(SnippetFindings(report.run, kWhole));
    if (!report.output_file.empty()) json["outputFile"] = report.output_file;
  }
  json.update(RunMetadataJson(report));
  if (!report.run.id().empty()) json["runId"] = report.run.id();
  return json;
}

}  // namespace sandy::client

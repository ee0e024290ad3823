#include <algorithm>

#include "client/config/document.h"
#include "client/import/plan.h"
#include "client/import/relaxed_json.h"
#include "lib/base/text.h"
#include "tests/fuzz/fuzzer.h"

namespace sandy::importer {
namespace {

bool IsSafeToPrint(absl::string_view text) {
  return std::ranges::none_of(
      text, [](unsigned char c) { return (c < ' ' && c != '\n' && c != '\t') || c == 0x7f; });
}

absl::StatusOr<Release> AnyRelease(const Package& /*package*/) {
  return Release{"1.0.0", "r.test"};
}

void CheckProposal(const Proposal& proposal, const Options& options) {
  for (const auto& [server, notes] : proposal.notes) {
    Require(std::ranges::all_of(notes, IsSafeToPrint), "a note has no control character");
  }
  for (const auto& [server, why] : proposal.skipped) {
    Require(IsSafeToPrint(server + why), "a skipped server's line has no control character");
  }
  Require(!proposal.manifest.at("servers").empty(), "a proposal has a server");
  const absl::StatusOr<Plan> plan = MakePlan(proposal, {}, options);
  if (!plan.ok()) return;
  for (const config::ServerConfig& server : plan->config.servers) {
    const bool has_access = server.aws || server.kubernetes || !server.url.empty() ||
                            !server.hosts.empty() || !plan->variables.empty();
    Require(!has_access || !plan->requests.empty(), "a file gives itself no access");
  }
}

void Fuzz(absl::string_view bytes) {
  const std::string text(bytes);
  Require(IsSafeToPrint(NewestWheel(text)), "a version has no control character");
  const absl::StatusOr<client::Json> parsed = ParseRelaxedJson(text);
  if (const absl::StatusOr<client::Json> strict = config::ParseDocument(text);
      strict.ok() && strict->is_structured()) {
    Require(parsed.ok() && *parsed == *strict, "strict JSON keeps its meaning");
  }
  // What is not JSON is tried as a command line.
  const client::Json document =
      parsed.ok() ? *parsed : client::Json{{"command", ToValidUtf8(text)}};
  const Options options = Options::Parse({.source = "-"}).value();
  for (const char* answer : {"1", "2"}) {
    int questions = 0;
    const Ask ask = [&](const std::string& prompt) -> std::optional<std::string> {
      Require(IsSafeToPrint(prompt), "a question has no control character");
      return ++questions < 5 ? std::optional<std::string>(answer) : std::nullopt;
    };
    const absl::StatusOr<Proposal> proposal = Propose(document, options, ask, AnyRelease);
    Require(IsSafeToPrint(proposal.status().message()), "an error has no control character");
    if (proposal.ok()) CheckProposal(*proposal, options);
  }
}

}  // namespace
}  // namespace sandy::importer

SANDY_FUZZ(sandy::importer::Fuzz)

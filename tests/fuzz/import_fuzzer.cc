#include <algorithm>

#include "client/config/document.h"
#include "client/import/proposal.h"
#include "tests/fuzz/fuzzer.h"

namespace sandy::importer {
namespace {

bool IsSafeToPrint(absl::string_view text) {
  return std::ranges::none_of(
      text, [](unsigned char c) { return (c < ' ' && c != '\n' && c != '\t') || c == 0x7f; });
}

void Fuzz(absl::string_view bytes) {
  const absl::StatusOr<client::Json> document = config::ParseDocument(std::string(bytes));
  if (!document.ok()) return;
  const Options options = Options::Parse({.source = "-", .tools = {"t"}}).value();
  for (const char* answer : {"1", "2"}) {
    int questions = 0;
    const Ask ask = [&](const std::string& prompt) -> std::optional<std::string> {
      Require(IsSafeToPrint(prompt), "a question has no control character");
      return ++questions < 5 ? std::optional<std::string>(answer) : std::nullopt;
    };
    const absl::StatusOr<Proposal> proposal = Propose(*document, options, ask);
    if (!proposal.ok()) continue;
    Require(std::ranges::all_of(proposal->notes, IsSafeToPrint), "a note has no control character");
    Require(!proposal->manifest.at("servers").empty(), "a proposal has a server");
    ReferencesIn(proposal->manifest);
  }
}

}  // namespace
}  // namespace sandy::importer

SANDY_FUZZ(sandy::importer::Fuzz)

#include <array>

#include <absl/strings/match.h>
#include <nlohmann/json.hpp>

#include "gateway/filters/chain.h"
#include "tests/fuzz/fuzzer.h"

namespace sandy::gateway {
namespace {

using Body = ReplyForm::Body;

constexpr auto kFields = std::to_array<masking::FieldRule>(
    {{"data", "", masking::NameKind::kAlways, true}, {"", "B", masking::NameKind::kUnknown, true}});

struct Output {
  std::string body;
  uint64_t masked = 0;
};

absl::StatusOr<Output> Through(Body form, const char* type, absl::string_view body, size_t size) {
  static masking::Rules rules(masking::Finder(masking::Names({"licence"}, {"demo_key"})));
  ASSIGN_OR_RETURN(
      FilterChain chain,
      FilterChain::For(200, {{"content-type", type}}, /*has_body=*/true,
                       {.rules = &rules,
                        .form = {.body = form, .fields = kFields, .is_aws = true, .may_tag = true},
                        .tag_key = "key"}));
  Output output;
  for (size_t at = 0; at < body.size(); at += size) {
    std::string piece(body.substr(at, size));
    RETURN_IF_ERROR(chain.Apply(piece, at + size >= body.size()));
    output.body += piece;
  }
  output.masked = chain.masked();
  return output;
}

// The masker refuses JSON that is nested 512 deep, or has a number of 512 characters.
bool MayPassALimit(absl::string_view json) {
  constexpr size_t kLimit = 512;
  size_t opened = 0;
  size_t number = 0;
  for (const char c : json) {
    if (c == '[' || c == '{') ++opened;
    number = absl::StrContains("+-.0123456789Ee", c) ? number + 1 : 0;
    if (opened >= kLimit || number >= kLimit) return true;
  }
  return false;
}

void Fuzz(absl::string_view body) {
  const size_t piece = 1 + body.size() % 61;
  for (const auto& [form, type] : {std::pair(Body::kDocument, "application/json"),
                                   {Body::kDocument, "application/cbor"},
                                   {Body::kEventStream, ""},
                                   {Body::kAnything, ""},
                                   {Body::kStoredFile, ""}}) {
    const absl::StatusOr<Output> output = Through(form, type, body, piece);
    Require(output.ok() || (form != Body::kAnything && form != Body::kStoredFile),
            "text is never refused");
    if (!output.ok() || form == Body::kEventStream) continue;
    Require(output->masked > 0 || output->body == body, "a body with no secret goes on as it came");
    Require(form != Body::kStoredFile || output->body.size() == body.size(),
            "a file keeps its length");
  }
  if (body.empty() || (body[0] != '{' && body[0] != '[') || body.find('\0') != body.npos ||
      !nlohmann::json::accept(body)) {
    return;
  }
  const absl::StatusOr<Output> whole = Through(Body::kDocument, "", body, body.size());
  if (!whole.ok() && MayPassALimit(body)) return;
  Require(whole.ok(), "well-formed JSON is not refused");
  Require(nlohmann::json::accept(whole->body), "JSON stays JSON");
  const absl::StatusOr<Output> split = Through(Body::kDocument, "", body, piece);
  Require(split.ok() && split->body == whole->body, "JSON is masked alike wherever its pieces end");
}

}  // namespace
}  // namespace sandy::gateway

SANDY_FUZZ(sandy::gateway::Fuzz)

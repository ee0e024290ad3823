#include "gateway/aws/sigv4.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/fuzz/request.h"

namespace sandy::gateway {
namespace {

void Fuzz(absl::string_view text) {
  const Input input(text);
  if (!input.request.ok()) return;
  const absl::StatusOr<Authorization> claim = ParseAuthorization(*input.request);
  if (!claim.ok()) return;
  for (const bool raw_path : {false, true}) {
    Require(
        !VerifySignature(*input.request, *claim, raw_path, {claim->access_key_id, "unknown"}).ok(),
        "no request is signed without the secret");
    const Keys keys = {"AKID", "secret", "token"};
    Request request = *input.request;
    Resign(request, *claim, raw_path, keys, absl::UnixEpoch());
    const absl::StatusOr<Authorization> next = ParseAuthorization(request);
    Require(next.ok(), "a new signature is well-formed");
    Require(next->region == claim->region && next->signing_name == claim->signing_name,
            "it keeps the scope");
    Require(VerifySignature(request, *next, raw_path, keys).ok(), "a new signature is right");
    request.method += "X";
    Require(!VerifySignature(request, *next, raw_path, keys).ok(), "it covers the method");
  }
}

}  // namespace
}  // namespace sandy::gateway

SANDY_FUZZ(sandy::gateway::Fuzz)

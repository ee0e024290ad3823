// Passes replies through the gateway's filters, with no network, for the corpus and the benchmark.
// Each line of input is one reply as JSON, and gets one line of output. filter.mjs has the fields.

#include <ctime>
#include <iostream>

#include <absl/strings/escaping.h>
#include <nlohmann/json.hpp>

#include "gateway/filters/chain.h"
#include "lib/base/crypto.h"

namespace sandy::gateway {
namespace {

using nlohmann::json;

double CpuSeconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

Intent IntentOf(const json& reply) {
  Intent intent;
  if (reply.contains("service")) {
    intent.mutable_aws()->set_service(reply["service"]);
    intent.mutable_aws()->set_operation(reply["operation"]);
  } else if (reply.contains("verb")) {
    KubernetesCall& call = *intent.mutable_kubernetes();
    call.set_verb(reply["verb"]);
    call.set_resource(reply["resource"]);
    call.set_group(reply.value("group", ""));
    call.set_subresource(reply.value("subresource", ""));
  }
  return intent;
}

// The body is sent `copies` times over as one reply. Only a single copy's output is kept.
absl::Status FilterOnce(const json& reply, const std::string& body, masking::Rules& rules,
                        json& result) {
  const Headers headers = {{"content-type", reply["contentType"]}};
  ASSIGN_OR_RETURN(
      FilterChain chain,
      FilterChain::For(200, headers, /*has_body=*/true,
                       {.rules = &rules, .form = FormOfReply(IntentOf(reply)), .tag_key = "key"}));
  const size_t piece_size = reply["pieceBytes"];
  const size_t copies = reply["copies"];
  std::string output;
  std::string piece;
  size_t most_held = 0;
  for (size_t copy = 1; copy <= copies; ++copy) {
    for (size_t at = 0; at < body.size(); at += piece_size) {
      piece.assign(body, at, piece_size);
      RETURN_IF_ERROR(chain.Apply(piece, copy == copies && at + piece_size >= body.size()));
      most_held = std::max(most_held, chain.held_bytes());
      if (copies == 1) output += piece;
    }
  }
  if (result.is_null()) {
    result = {
        {"body", absl::Base64Escape(output)}, {"masked", chain.masked()}, {"mostHeld", most_held}};
  }
  return absl::OkStatus();
}

json Measure(const json& reply, masking::Rules& rules) {
  std::string body;
  absl::Base64Unescape(reply["body"].get<std::string>(), &body);
  const size_t times = reply["times"];
  json result;
  const double start = CpuSeconds();
  for (size_t time = 0; time < times; ++time) {
    const absl::Status status = FilterOnce(reply, body, rules, result);
    if (!status.ok()) return {{"error", Message(status)}};
  }
  const double middle = CpuSeconds();
  Sha256 hash;
  for (size_t left = times * reply["copies"].get<size_t>(); left > 0; --left) hash.Update(body);
  result["seconds"] = middle - start;
  result["sha256Seconds"] = CpuSeconds() - middle;
  return result;
}

}  // namespace
}  // namespace sandy::gateway

int main() {
  sandy::masking::Rules rules;
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << sandy::gateway::Measure(nlohmann::json::parse(line), rules) << "\n";
  }
}

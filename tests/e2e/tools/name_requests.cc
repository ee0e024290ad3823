// name-requests CATALOG KEY_ID SECRET
//
// Reads HTTP/1.1 requests signed with those keys, each as a line of hexadecimal. For each it prints
// the gateway's name for it, a tab, and why the gateway would refuse it whatever the policy, if it
// would.
#include <iostream>
#include <string>
#include <vector>

#include <absl/strings/escaping.h>

#include "gateway/aws/facts.h"
#include "gateway/aws/inspected_call.h"
#include "gateway/http/http1.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"

namespace sandy::gateway {
namespace {

std::string Judge(const Catalog& catalog, const Keys& keys, const Head& head, std::string body) {
  const ServerAddress server = {.host = std::string(head.headers.Get("host"))};
  std::optional<Endpoint> endpoint = catalog.Find(server.host);
  if (!endpoint) return "\tunknown host " + server.host;
  absl::StatusOr<Request> request = ToRequest(head, server);
  if (!request.ok()) return "\t" + Message(request.status());
  endpoint = AddressedEndpoint(*endpoint, *request);
  if (!BodyStreams(*endpoint, *request)) request->body = std::move(body);
  const InspectedCall call = InspectCall(*endpoint, *request, keys);
  absl::Status refusal = call.authorization.status();
  if (refusal.ok()) refusal = FindFacts(*endpoint, server.host, call.operation, *request).status();
  return endpoint->api().service + ":" + call.operation + "\t" + Message(refusal);
}

absl::Status NameAll(const std::string& catalog_path, const Keys& keys) {
  ASSIGN_OR_RETURN(std::string text, ReadFile(catalog_path, 64 * kMiB));
  ASSIGN_OR_RETURN(const Catalog catalog, Catalog::Parse(std::move(text)));
  for (std::string line; std::getline(std::cin, line);) {
    std::string input = absl::HexStringToBytes(line);
    std::string body;
    HttpParser parser(HttpParser::Kind::kRequest);
    RETURN_IF_ERROR(parser.Feed(input, body));
    RETURN_IF_ERROR(parser.Feed(input, body));
    if (!parser.done() || !input.empty())
      return absl::InvalidArgumentError("not one whole request");
    std::cout << Judge(catalog, keys, parser.head(), std::move(body)) << "\n";
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace sandy::gateway

int main(int argc, char** argv) {
  const std::vector<std::string> args(argv + 1, argv + argc);
  if (args.size() != 3) return 2;
  const absl::Status status =
      sandy::gateway::NameAll(args[0], {.access_key_id = args[1], .secret_access_key = args[2]});
  std::cerr << status.message();
  return status.ok() ? 0 : 1;
}

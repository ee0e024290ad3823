#include <absl/strings/str_replace.h>

#include "gateway/net/dns.h"
#include "tests/fuzz/fuzzer.h"

namespace sandy::gateway {
namespace {

void Fuzz(absl::string_view packet) {
  const std::optional<DnsQuery> query = DnsQuery::Parse(packet);
  if (!query) return;
  const std::string unescaped = absl::StrReplaceAll(query->name(), {{"\\.", "."}});
  Require(unescaped.size() <= 255, "a name is within DNS's limit");
  for (const std::string& answer : {query->AddressAnswer(1), query->NoSuchNameAnswer()}) {
    Require(answer.substr(0, 2) == packet.substr(0, 2), "an answer has its query's id");
    Require(answer.size() <= 512, "an answer fits a datagram");
    Require(!DnsQuery::Parse(answer), "an answer is no query");
  }
}

}  // namespace
}  // namespace sandy::gateway

SANDY_FUZZ(sandy::gateway::Fuzz)

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "client/evidence/keys.h"
#include "sandyctl/commands.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

absl::StatusOr<int> PrintKeys(const Context& context, const v1::HostKeys& keys) {
  client::Json listed = client::Json::array();
  for (const std::string& pem : keys.public_keys()) {
    ASSIGN_OR_RETURN(const evidence::PublicKeys key, evidence::PublicKeys::Parse(pem));
    const bool is_current = listed.empty();
    listed.push_back({{"id", key.first_id()}, {"current", is_current}, {"pem", pem}});
    if (!context.json) Note(absl::StrCat(is_current ? "current" : "retired", ": ", key.first_id()));
  }
  return context.json ? FinishJson({{"keys", listed}})
                      : Finish(absl::StrJoin(keys.public_keys(), ""));
}

absl::StatusOr<int> ShowKeys(const Context& context) {
  ASSIGN_OR_RETURN(const v1::HostKeys keys, context.daemon.GetKeys());
  return PrintKeys(context, keys);
}

absl::StatusOr<int> RotateKey(const Context& context) {
  ASSIGN_OR_RETURN(const v1::HostKeys keys, context.daemon.RotateKey());
  return PrintKeys(context, keys);
}

}  // namespace

void AddKeyCommand(Command& root) {
  Command key = root.Add("key", "Show or replace the key with which this host signs receipts");
  key.Add("show", "Print the host's public keys in PEM, the current one first").Does({ShowKeys});
  key.Add("rotate", "Sign with a new key from now on (root and operators)").Does({RotateKey});
}

}  // namespace sandy::ctl

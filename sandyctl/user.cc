#include <memory>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandyctl/commands.h"
#include "sandyctl/format.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

using client::Json;

Json RevocationToJson(const v1::Revocation& revocation) {
  return {{"uid", revocation.uid()},
          {"user", revocation.user()},
          {"revokedBy", revocation.revoked_by()},
          {"revokedAt", FormatTimestamp(absl::FromUnixMillis(revocation.revoked_at_ms()))}};
}

std::string DescribeRevocation(const v1::Revocation& revocation) {
  const std::string uid = absl::StrCat(revocation.uid());
  return revocation.user() == uid ? "uid " + uid
                                  : absl::StrCat(revocation.user(), " (uid ", uid, ")");
}

absl::StatusOr<int> Revoke(const Context& context, const std::string& user) {
  ASSIGN_OR_RETURN(const v1::RevokeUserResponse reply, context.daemon.RevokeUser(user));
  if (context.json) {
    Json json = RevocationToJson(reply.revocation());
    json["endedRuns"] = reply.ended_runs();
    json["endedServers"] = reply.ended_servers();
    return FinishJson(json);
  }
  return Finish(FormatTable({{"revoked:", DescribeRevocation(reply.revocation())},
                             {"runs ended:", absl::StrCat(reply.ended_runs())},
                             {"servers ended:", absl::StrCat(reply.ended_servers())}}));
}

absl::StatusOr<int> Restore(const Context& context, const std::string& user) {
  ASSIGN_OR_RETURN(const v1::Revocation ended, context.daemon.RestoreUser(user));
  if (context.json) return FinishJson(RevocationToJson(ended));
  return Finish(FormatTable({{"restored:", DescribeRevocation(ended)}}));
}

absl::StatusOr<int> ListRevoked(const Context& context) {
  ASSIGN_OR_RETURN(const v1::ListRevocationsResponse listed, context.daemon.ListRevocations());
  Json all = Json::array();
  std::vector<Row> rows = {{"USER", "UID", "REVOKED", "BY"}};
  for (const v1::Revocation& revocation : listed.revocations()) {
    all.push_back(RevocationToJson(revocation));
    rows.push_back({revocation.user(), absl::StrCat(revocation.uid()),
                    FormatUnixMillis(revocation.revoked_at_ms()), revocation.revoked_by()});
  }
  return context.json ? FinishJson(all) : Finish(FormatTable(std::move(rows)));
}

}  // namespace

void AddUserCommand(Command& root) {
  const auto who = std::make_shared<std::string>();
  Command user = root.Add("user", "Revoke or restore a user's access (root and operators)");
  user.Add("revoke", "End a user's work and refuse their calls, whatever the policy says")
      .RequiredText("user", "USER", *who, "A name, or a uid, which needs no directory")
      .Does(WithFlags(who, Revoke));
  user.Add("restore", "Give a revoked user what the policy grants again")
      .RequiredText("user", "USER", *who, "A name or uid")
      .Does(WithFlags(who, Restore));
  user.Add("revoked", "List the revoked users").Does({ListRevoked});
}

}  // namespace sandy::ctl

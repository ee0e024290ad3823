#include "sandyd/rpc/gate.h"

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>

#include "lib/base/log.h"
#include "lib/base/time.h"
#include "sandyd/jails/uid_pool.h"
#include "sandyd/rpc/accounts.h"

namespace sandy {
namespace {

// Above what the largest grant's runs need, with their queue.
constexpr int kMaxCallsPerUser = 400;
// Anyone can connect, so anyone could otherwise fill the audit log's disk.
constexpr int kMaxRefusalRecordsPerMinute = 30;
// Callers with no grant share one allowance, as one person may command thousands of uids.
constexpr auto kStrangers = static_cast<uid_t>(-1);

}  // namespace

absl::StatusOr<std::optional<uid_t>> Call::Scope(const std::string& user, bool all) const {
  const bool only_self =
      user.empty() ? !all : user == caller.Label() || policy::ParseId(user) == caller.uid();
  if (only_self) return caller.uid();
  if (!is_operator) {
    return absl::PermissionDeniedError(
        "only root and the policy's operators can see or act on other users' work");
  }
  if (user.empty()) return std::nullopt;
  ASSIGN_OR_RETURN(const uid_t uid, FindUser(user));
  return uid;
}

absl::Status Gate::Admit(const policy::Caller& caller) {
  absl::Status status = Authorize(caller, Need::kGrantOrOperator).status();
  RecordRefusal(caller, kStrangers, "connect", status);
  return status;
}

absl::Status Gate::Pass(const policy::Caller& caller, const char* rpc, Need need,
                        const std::function<absl::Status(const Call&)>& handler) {
  absl::Status status = Handle(caller, need, handler);
  RecordRefusal(caller, caller.uid(), rpc, status);
  return status;
}

bool Gate::HasCallsInProgress(uid_t uid) {
  const std::lock_guard lock(mutex_);
  const auto usage = usage_.find(uid);
  return usage != usage_.end() && usage->second.calls > 0;
}

absl::StatusOr<Call> Gate::Authorize(const policy::Caller& caller, Need need) const {
  if (UidPool::IsReserved(caller.uid())) {
    return absl::PermissionDeniedError("this uid is reserved for Sandy's own sandboxes");
  }
  const Call call = {caller, policy_.GrantFor(caller), policy_.IsOperator(caller)};
  if (call.grant == nullptr && !(need == Need::kGrantOrOperator && call.is_operator)) {
    return absl::PermissionDeniedError(
        absl::StrCat("no grant in Sandy's policy names user ", caller.Label(),
                     "; an operator can add `users: \"", caller.Label(), "\"` to a grant"));
  }
  if (need == Need::kManageImages && !call.grant->manage_images()) {
    return absl::PermissionDeniedError(
        absl::StrCat("grant \"", call.grant->name(), "\" may not delete or rebuild the shared ",
                     "image; an operator can allow it with: manage_images: true"));
  }
  return call;
}

absl::Status Gate::Handle(const policy::Caller& caller, Need need,
                          const std::function<absl::Status(const Call&)>& handler) {
  ASSIGN_OR_RETURN(const Call call, Authorize(caller, need));
  std::unique_lock lock(mutex_);
  Usage& usage = usage_[caller.uid()];
  if (usage.calls >= kMaxCallsPerUser) {
    return absl::ResourceExhaustedError(
        absl::StrCat("you have ", usage.calls, " calls in progress, which is the limit"));
  }
  ++usage.calls;
  lock.unlock();
  const absl::Cleanup release = [&] {
    lock.lock();
    --usage.calls;
  };
  return handler(call);
}

void Gate::RecordRefusal(const policy::Caller& caller, uid_t budget, const char* rpc,
                         const absl::Status& status) {
  if (!absl::IsPermissionDenied(status) && !absl::IsResourceExhausted(status)) return;
  std::unique_lock lock(mutex_);
  Usage& usage = usage_[budget];
  if (const absl::Time now = absl::Now(); now - usage.minute_start > absl::Minutes(1)) {
    usage.minute_start = now;
    usage.refusals_this_minute = 0;
  }
  if (usage.refusals_this_minute == kMaxRefusalRecordsPerMinute) return;
  const bool last = ++usage.refusals_this_minute == kMaxRefusalRecordsPerMinute;
  lock.unlock();
  const audit::Fields data = {
      {"rpc", rpc},
      {"reason", Message(status)},
      {"note", last ? "further such refusals in this minute are not recorded" : ""}};
  LogIfError(audit_.Append("rpc_refused", {caller.uid(), caller.Label()}, data).status(), rpc);
}

}  // namespace sandy

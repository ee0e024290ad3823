#include "sandyd/approvals/approvals.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/time.h"
#include "policy/approvers.h"

namespace sandy {
namespace {

using v1::Approval;

constexpr int64_t kClosedApprovalsKept = 200;  // For each user.
constexpr size_t kApprovalIdBytes = 6;
// A pending approval is listed with the last run that asked for it. Each move is a write to disk.
constexpr int kMaxMovesBetweenRuns = 8;

std::string BindingOf(const Change& change) {
  Sha256 hash;
  for (const std::string* part :
       {&change.action, &change.target, &change.unshown_target, &change.request}) {
    hash.UpdateField(*part);
  }
  return hash.FinishHex();
}

// A gather has no run id, and goes by its session's.
const std::string& RunOrGather(const audit::Subject& run) {
  return run.run.empty() ? run.session : run.run;
}

audit::Subject RequesterOf(const Approval& approval) {
  return {approval.uid(), approval.user(), approval.session()};
}

audit::Fields FieldsOf(const Approval& approval, const audit::Fields& more) {
  audit::Fields fields = {{"id", approval.id()},
                          {"action", approval.action()},
                          {"target", approval.target()},
                          {"resource", approval.resource()}};
  fields.insert(fields.end(), more.begin(), more.end());
  return fields;
}

v1::Requester ToStored(const policy::GrantSnapshot& snapshot) {
  v1::Requester stored;
  stored.set_gid(snapshot.caller.gid());
  if (const auto& name = snapshot.caller.name()) stored.set_name(*name);
  for (const policy::Group& group : snapshot.caller.groups()) stored.add_groups(group.gid);
  stored.set_is_subordinate(snapshot.caller.is_subordinate());
  stored.set_grant(snapshot.grant.SerializeAsString());
  if (const std::optional<policy::SignIn>& sign_in = snapshot.caller.sign_in()) {
    stored.set_issuer(sign_in->issuer);
    stored.set_subject(sign_in->subject);
    stored.mutable_oidc_groups()->Assign(sign_in->groups.begin(), sign_in->groups.end());
  }
  return stored;
}

policy::Caller FromStored(uid_t uid, const v1::Requester& stored) {
  if (!stored.subject().empty()) {
    const auto& groups = stored.oidc_groups();
    return policy::Caller::Remote(
        uid, stored.name(), {stored.issuer(), stored.subject(), {groups.begin(), groups.end()}});
  }
  std::vector<policy::Group> groups;
  for (const gid_t gid : stored.groups()) groups.push_back({gid});
  return {uid, stored.gid(), stored.has_name() ? std::optional(stored.name()) : std::nullopt,
          std::move(groups), stored.is_subordinate()};
}

// The grant that the policy now gives the requester, or null if it no longer supports the approval.
const v1::Grant* SupportingGrant(const policy::Policy& policy, const Approval& approval,
                                 const v1::Requester& stored) {
  const policy::Caller caller = FromStored(approval.uid(), stored);
  const auto is_revoked = [&](const Approval::Vote& vote) { return policy.IsRevoked(vote.uid()); };
  const v1::Grant* const now = policy.GrantFor(caller);
  v1::Grant then;
  const bool holds = now != nullptr && then.ParseFromString(stored.grant()) &&
                     now->name() == then.name() && policy::KeepsAccess(then, *now) &&
                     policy::KeepsApprovers(then.approvers(), now->approvers()) &&
                     std::ranges::none_of(approval.votes(), is_revoked);
  return holds ? now : nullptr;
}

int64_t ExpiryUnder(const v1::Grant& grant) {
  return NowMs() + int64_t{grant.approvers().expiry_seconds()} * 1000;
}

bool MayHaveApplied(const Approval& approval) {
  return approval.state() == Approval::SENT || approval.state() == Approval::APPLIED ||
         approval.state() == Approval::UNKNOWN;
}

}  // namespace

std::string ApprovalStateName(Approval::State state) {
  return absl::AsciiStrToLower(Approval::State_Name(state));
}

absl::Status Approvals::Recover() {
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(ApprovalRows::List sent, rows_.InState(Approval::SENT));
  for (Approval& approval : sent) {
    approval.set_state(Approval::UNKNOWN);
    approval.set_detail("sandyd stopped before the answer came");
    audit::Subject sender = RequesterOf(approval);
    if (approval.sent_by_run() != approval.session()) sender.run = approval.sent_by_run();
    endings_.push_back({std::move(approval), std::move(sender)});
  }
  return Sweep();
}

absl::StatusOr<Approvals::Answer> Approvals::Request(const policy::Caller& caller,
                                                     const audit::Subject& run,
                                                     const Change& change) {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(Sweep());
  const v1::Grant* const grant = swept_under_->GrantFor(caller);
  if (grant == nullptr || !grant->has_approvers()) {
    return absl::PermissionDeniedError(policy::WhyAccessEnded(*swept_under_, caller));
  }
  const policy::GrantSnapshot requester = {caller, policy::BasisOfApproval(*grant, change.kind)};
  ASSIGN_OR_RETURN(const ApprovalRows::List history,
                   rows_.WithBinding(requester.caller.uid(), BindingOf(change)));
  const auto sent = std::ranges::find(history, RunOrGather(run), &Approval::sent_by_run);
  if (sent != history.end()) return Answer{Answer::Kind::kAlreadySent, *sent};

  Approval last = history.empty() ? Approval() : history.back();
  // While another run is sending it, it may yet be given back, so nothing new is asked for.
  if (last.state() == Approval::SENT ||
      (last.state() == Approval::DENIED && NowMs() < last.expires_at_ms())) {
    return Answer{Answer::Kind::kStanding, last};
  }
  // A user's grant depends on their groups, and another grant may have other approvers.
  const bool is_open = last.state() == Approval::PENDING || last.state() == Approval::APPROVED;
  if (!is_open || last.grant() != grant->name()) return Ask(requester, run, change, history);
  if (last.state() == Approval::APPROVED) return Use(last, run);
  if (last.run() != RunOrGather(run) && moves_[last.id()]++ < kMaxMovesBetweenRuns) {
    last.set_run(RunOrGather(run));
    last.set_session(run.session);
    RETURN_IF_ERROR(Store(last));
  }
  return Answer{Answer::Kind::kStanding, last};
}

absl::StatusOr<Approvals::Answer> Approvals::Ask(const policy::GrantSnapshot& requester,
                                                 const audit::Subject& run, const Change& change,
                                                 const ApprovalRows::List& history) {
  const v1::Grant& grant = requester.grant;
  const uid_t uid = requester.caller.uid();
  ASSIGN_OR_RETURN(const ApprovalRows::List pending, rows_.InState(Approval::PENDING));
  if (std::ranges::count(pending, uid, &Approval::uid) >= grant.limits().pending_approvals()) {
    return absl::ResourceExhaustedError(absl::StrCat(
        grant.limits().pending_approvals(), " of your requests are waiting for approval, which is ",
        "the grant's limits.pending_approvals; ask again once some are decided or have expired"));
  }
  Approval approval;
  approval.set_id("apr-" + RandomHex(kApprovalIdBytes));
  approval.set_state(Approval::PENDING);
  approval.set_uid(uid);
  approval.set_user(requester.caller.Label());
  approval.set_grant(grant.name());
  approval.set_session(run.session);
  approval.set_run(RunOrGather(run));
  approval.set_asked_at_ms(NowMs());
  approval.set_expires_at_ms(ExpiryUnder(grant));
  approval.set_action(change.action);
  approval.set_target(change.target);
  approval.set_resource(change.resource);
  approval.set_required(grant.approvers().required());
  for (const Approval& before : history) {
    if (!MayHaveApplied(before)) continue;
    approval.mutable_earlier()->set_id(before.id());
    approval.mutable_earlier()->set_state(before.state());
    approval.mutable_earlier()->set_sent_at_ms(before.sent_at_ms());
  }
  const audit::Fields fields = FieldsOf(approval, {{"repeats", approval.earlier().id()}});
  RETURN_IF_ERROR(audit_.Append("approval_request", run, fields).status());
  RETURN_IF_ERROR(rows_.Add(approval, BindingOf(change), ToStored(requester), change.request));
  NoteChange();
  // Only for Kubernetes does the resource come from the URL, and never from the body.
  Approval announced = approval;
  if (change.kind != policy::ApprovalKind::kKubernetes) announced.clear_resource();
  if (announce_) announce_(announced);
  RETURN_IF_ERROR(rows_.ForgetAllBut(uid, kClosedApprovalsKept));
  return Answer{Answer::Kind::kNew, approval};
}

absl::StatusOr<Approvals::Answer> Approvals::Use(Approval approval, const audit::Subject& run) {
  std::vector<std::string> approvers;
  for (const Approval::Vote& vote : approval.votes()) approvers.push_back(vote.user());
  const auto time = [](int64_t ms) { return FormatTimestamp(absl::FromUnixMillis(ms)); };
  const audit::Fields fields =
      FieldsOf(approval, {{"askedAt", time(approval.asked_at_ms())},
                          {"approvedBy", approvers},
                          {"approvedAt", time(approval.votes().rbegin()->at_ms())},
                          {"reason", approval.reason()}});
  RETURN_IF_ERROR(audit_.Append("approval_use", run, fields).status());
  RETURN_IF_ERROR(audit_.Flush());
  approval.set_state(Approval::SENT);
  approval.clear_detail();
  approval.set_session(run.session);
  approval.set_sent_by_run(RunOrGather(run));
  approval.set_sent_at_ms(NowMs());
  RETURN_IF_ERROR(Store(approval));
  return Answer{Answer::Kind::kSend, approval};
}

absl::StatusOr<Approval> Approvals::Finish(const std::string& id, const audit::Subject& run,
                                           Approval::State state, const std::string& detail) {
  const absl::MutexLock lock(&mutex_);
  ASSIGN_OR_RETURN(Approval approval, rows_.Find(id));
  if (approval.state() != Approval::SENT) return approval;
  approval.set_state(state);
  approval.set_detail(detail);
  if (state == Approval::APPROVED) {
    approval.clear_sent_by_run();
    approval.clear_sent_at_ms();
  }
  endings_.push_back({approval, run});
  RETURN_IF_ERROR(SaveEndings());
  return approval;
}

absl::Status Approvals::SaveEndings() {
  for (; !endings_.empty(); endings_.pop_front()) {
    auto& [approval, run, is_recorded] = endings_.front();
    const std::string outcome =
        approval.state() == Approval::APPROVED ? "not-sent" : ApprovalStateName(approval.state());
    const audit::Fields fields =
        FieldsOf(approval, {{"outcome", outcome}, {"detail", approval.detail()}});
    if (!is_recorded) RETURN_IF_ERROR(audit_.Append("approval_end", run, fields).status());
    is_recorded = true;
    RETURN_IF_ERROR(Store(approval));
  }
  return absl::OkStatus();
}

absl::Status Approvals::Explain(uid_t requester, const std::vector<std::string>& ids,
                                const std::string& reason,
                                const std::vector<std::string>& evidence) {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(Sweep());
  ApprovalRows::List approvals;
  for (const std::string& id : ids) {
    ASSIGN_OR_RETURN(approvals.emplace_back(), rows_.Find(id));
    const Approval& approval = approvals.back();
    if (approval.uid() != requester) {
      return absl::PermissionDeniedError("only the user who asked for " + id + " can say why");
    }
    if (approval.state() != Approval::PENDING || !approval.votes().empty()) {
      return absl::FailedPreconditionError(
          id + " has had a decision or is closed, so it is too late to give a reason");
    }
    if (!approval.reason().empty() && approval.reason() != reason) {
      return absl::FailedPreconditionError(
          id + " has a reason already, which cannot change, since an approver may have read it");
    }
  }
  for (Approval& approval : approvals) {
    if (!approval.reason().empty()) continue;
    approval.set_reason(reason);
    approval.mutable_evidence()->Assign(evidence.begin(), evidence.end());
    const audit::Fields fields = {{"id", approval.id()}, {"reason", reason}};
    RETURN_IF_ERROR(audit_.Append("approval_reason", RequesterOf(approval), fields).status());
    RETURN_IF_ERROR(Store(approval));
  }
  return absl::OkStatus();
}

absl::Status Approvals::Decide(const std::vector<Approval>& seen, const Approval::Vote& vote) {
  const absl::MutexLock lock(&mutex_);
  RETURN_IF_ERROR(Sweep());
  ApprovalRows::List approvals;
  for (const Approval& before : seen) {
    ASSIGN_OR_RETURN(approvals.emplace_back(), rows_.Find(before.id()));
    const Approval& now = approvals.back();
    // An approval can be taken back until it is used.
    if (now.state() != Approval::PENDING &&
        (vote.approves() || now.state() != Approval::APPROVED)) {
      return absl::PermissionDeniedError(absl::StrCat(
          now.id(), " is no longer pending: its state is ", ApprovalStateName(now.state())));
    }
    if (vote.approves() && now.votes_size() != before.votes_size()) {
      return absl::AbortedError(now.id() + " has just had another decision; try again");
    }
  }
  for (Approval& approval : approvals) RETURN_IF_ERROR(AddVote(std::move(approval), vote));
  return audit_.Flush();
}

absl::Status Approvals::AddVote(Approval approval, const Approval::Vote& vote) {
  *approval.add_votes() = vote;
  const audit::Fields fields =
      FieldsOf(approval, {{"decision", vote.approves() ? "approved" : "denied"},
                          {"by", vote.user()},
                          {"byUid", int64_t{vote.uid()}},
                          {"note", vote.note()}});
  const auto record = [&] {
    return audit_.Append("approval_decision", RequesterOf(approval), fields).status();
  };
  if (!vote.approves()) {
    approval.set_state(Approval::DENIED);
    RETURN_IF_ERROR(Store(approval));
    return record();
  }
  ASSIGN_OR_RETURN(const v1::Requester requester, rows_.FindRequester(approval.id()));
  const v1::Grant* const grant = SupportingGrant(*swept_under_, approval, requester);
  if (grant == nullptr) return absl::PermissionDeniedError(approval.id() + " has ended");
  if (approval.votes_size() >= std::max<int64_t>(approval.required(), 1)) {
    approval.set_state(Approval::APPROVED);
    approval.set_expires_at_ms(ExpiryUnder(*grant));
  }
  RETURN_IF_ERROR(record());
  return Store(approval);
}

absl::Status Approvals::CloseOutdated() {
  const absl::MutexLock lock(&mutex_);
  return Sweep();
}

absl::Status Approvals::Sweep() {
  RETURN_IF_ERROR(SaveEndings());
  const std::shared_ptr<const policy::Policy> policy = policy_.Get();
  if (policy == swept_under_ && NowMs() < next_expiry_ms_) return absl::OkStatus();
  swept_under_.reset();
  int64_t next_expiry_ms = INT64_MAX;
  for (const Approval::State state : {Approval::PENDING, Approval::APPROVED}) {
    ASSIGN_OR_RETURN(const ApprovalRows::List open, rows_.InState(state));
    for (const Approval& approval : open) {
      next_expiry_ms = std::min(next_expiry_ms, approval.expires_at_ms());
      RETURN_IF_ERROR(CloseIfOutdated(approval, *policy));
    }
  }
  swept_under_ = policy;
  next_expiry_ms_ = next_expiry_ms;
  return absl::OkStatus();
}

absl::Status Approvals::CloseIfOutdated(Approval approval, const policy::Policy& policy) {
  if (NowMs() >= approval.expires_at_ms()) {
    const char* const detail = approval.state() == Approval::PENDING ? "nobody decided in time"
                                                                     : "it was not used in time";
    return Close(std::move(approval), Approval::EXPIRED, detail);
  }
  ASSIGN_OR_RETURN(const v1::Requester requester, rows_.FindRequester(approval.id()));
  if (SupportingGrant(policy, approval, requester) != nullptr) return absl::OkStatus();
  return Close(std::move(approval), Approval::ENDED,
               "the requester's grant or its approvers were withdrawn or narrowed");
}

absl::Status Approvals::Close(Approval approval, Approval::State state, const std::string& detail) {
  approval.set_state(state);
  approval.set_detail(detail);
  RETURN_IF_ERROR(Store(approval));
  const audit::Fields fields =
      FieldsOf(approval, {{"outcome", ApprovalStateName(state)}, {"detail", detail}});
  return audit_.Append("approval_end", RequesterOf(approval), fields).status();
}

absl::Status Approvals::Store(const Approval& approval) {
  if (approval.state() != Approval::PENDING) moves_.erase(approval.id());
  NoteChange();
  return rows_.Update(approval);
}

void Approvals::NoteChange() {
  ++changes_;
  next_expiry_ms_ = 0;  // What changed may expire first, or rest on an older policy.
  changed_.SignalAll();
}

uint64_t Approvals::changes() const {
  const absl::MutexLock lock(&mutex_);
  return changes_;
}

void Approvals::AwaitChange(uint64_t after, absl::Duration timeout) const {
  const absl::MutexLock lock(&mutex_);
  changed_.WaitFor(&mutex_, timeout,
                   [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return changes_ != after; });
}

}  // namespace sandy

#include "sandyd/rpc/approval_handlers.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandyd/audit/envelope.h"
#include "sandyd/rpc/same_person.h"

namespace sandy::handlers {
namespace {

using ApprovalIds = google::protobuf::RepeatedPtrField<std::string>;

constexpr int kMaxApprovalsInCall = 200;
constexpr int64_t kMaxApprovalsListed = 500;
constexpr size_t kMaxApprovalReasonBytes = 4000;
constexpr size_t kMaxNoteBytes = 1000;
constexpr int kMaxCitations = 10;
constexpr absl::Duration kOldestCitation = absl::Hours(7 * 24);
constexpr absl::Duration kLongestApprovalWait = absl::Minutes(10);
constexpr absl::Duration kApprovalWaitStep = absl::Milliseconds(250);

// Asks the policy in force, since a call may have waited for minutes.
bool MaySee(const AdmittedCall& call, const v1::Approval& approval) {
  return approval.uid() == call.caller.uid() ||
         call.live.Get()->IsApprover(call.caller, approval.grant());
}

// One that the caller may not see is NOT_FOUND, exactly as if it did not exist.
absl::StatusOr<ApprovalRows::List> FindVisible(const Daemon& daemon, const AdmittedCall& call,
                                               const ApprovalIds& ids) {
  if (ids.empty() || ids.size() > kMaxApprovalsInCall) {
    return absl::InvalidArgumentError(
        absl::StrCat("name between 1 and ", kMaxApprovalsInCall, " approvals"));
  }
  ApprovalRows::List found;
  for (const std::string& id : ids) {
    absl::StatusOr<v1::Approval> approval = daemon.approvals->rows().Find(id);
    if (absl::IsNotFound(approval.status()) || (approval.ok() && !MaySee(call, *approval))) {
      return absl::NotFoundError("there is no approval " + Quote(id) +
                                 " that you asked for or may decide on");
    }
    RETURN_IF_ERROR(approval.status());
    if (std::ranges::count(found, id, &v1::Approval::id) == 0)
      found.push_back(*std::move(approval));
  }
  return found;
}

absl::StatusOr<ApprovalRows::List> FindMatching(const Daemon& daemon, const AdmittedCall& call,
                                                const v1::ListApprovalsRequest& request) {
  if (!request.ids().empty()) return FindVisible(daemon, call, request.ids());
  ApprovalRows& rows = daemon.approvals->rows();
  std::map<std::string, v1::Approval> by_id;
  const auto add = [&](const absl::StatusOr<ApprovalRows::List>& listed) {
    for (const v1::Approval& approval : listed.value_or(ApprovalRows::List())) {
      const bool is_wanted = request.run().empty() || approval.run() == request.run();
      if (is_wanted && MaySee(call, approval)) by_id[approval.id()] = approval;
    }
    return listed.status();
  };
  RETURN_IF_ERROR(add(rows.InState(v1::Approval::PENDING)));
  RETURN_IF_ERROR(add(rows.InState(v1::Approval::APPROVED)));
  if (request.all() || !request.run().empty()) {
    RETURN_IF_ERROR(add(rows.OfUser(call.caller.uid(), kMaxApprovalsListed)));
    for (const v1::Grant& grant : call.policy->proto().grant()) {
      if (!call.policy->IsApprover(call.caller, grant.name())) continue;
      RETURN_IF_ERROR(add(rows.OfGrant(grant.name(), kMaxApprovalsListed)));
    }
  }
  ApprovalRows::List found;
  for (auto& [id, approval] : by_id) found.push_back(std::move(approval));
  std::ranges::stable_sort(found, {}, &v1::Approval::asked_at_ms);
  found.erase(found.begin(), found.end() - std::min(std::ssize(found), kMaxApprovalsListed));
  return found;
}

absl::StatusOr<v1::ApprovalList> ToApprovalList(absl::StatusOr<ApprovalRows::List> approvals) {
  RETURN_IF_ERROR(approvals.status());
  v1::ApprovalList list;
  for (v1::Approval& approval : *approvals) {
    approval.clear_evidence();
    *list.add_approvals() = std::move(approval);
  }
  list.set_version(Sha256Hex(list.SerializeAsString()));
  return list;
}

// Gives the audit records of the caller's own evidence entries, in the order of `ids`.
absl::StatusOr<std::vector<std::string>> FindCited(const Daemon& daemon, uid_t uid,
                                                   const ApprovalIds& ids,
                                                   const audit::Abandoned& abandoned) {
  std::vector<std::string> records(ids.size());
  if (ids.empty()) return records;
  const audit::LineVisitor visit = [&](absl::string_view line) {
    const std::optional<audit::Envelope> record = audit::Envelope::Read(line);
    for (int i = 0; record && i < ids.size(); ++i) {
      if (record->Text("id") == ids[i]) records[i] = std::string(line);
    }
    return true;
  };
  const audit::Filter filter = {
      .uid = uid, .type = "evidence", .since = absl::Now() - kOldestCitation};
  ASSIGN_OR_RETURN(const audit::Snapshot log, daemon.audit->Read());
  RETURN_IF_ERROR(daemon.audit_readers->InTurn(
      uid, abandoned, [&] { return audit::Scan(log, {}, filter, visit, abandoned); }));
  for (int i = 0; i < ids.size(); ++i) {
    if (!records[i].empty()) continue;
    return absl::NotFoundError("you have recorded no evidence entry with the id " + Quote(ids[i]) +
                               " in the last week");
  }
  return records;
}

absl::Status MayBeOnePerson(const std::string& other) {
  return absl::PermissionDeniedError(absl::StrCat(
      "Sandy cannot rule out that you are also ", other, ", so another person must decide; an ",
      "operator can tell a local account from remote users with oidc.local_account in the policy, ",
      "and remote users who have no names from each other with oidc.subject_claim"));
}

absl::Status CheckMayVote(const AdmittedCall& call, const v1::Approval& approval, bool approves) {
  ASSIGN_OR_RETURN(const IdentityMatch to_requester, CompareIdentities(call, approval.uid()));
  if (to_requester == IdentityMatch::kSame) {
    return absl::PermissionDeniedError(
        "you asked for " + approval.id() +
        ", as yourself or through a subordinate uid, so another person must decide on it");
  }
  if (to_requester == IdentityMatch::kMaybeSame) return MayBeOnePerson(approval.user());
  for (const v1::Approval::Vote& vote : approval.votes()) {
    if (!approves || approval.state() != v1::Approval::PENDING) break;
    ASSIGN_OR_RETURN(const IdentityMatch to_voter, CompareIdentities(call, vote.uid()));
    if (to_voter == IdentityMatch::kDifferent) continue;
    if (to_voter == IdentityMatch::kMaybeSame) return MayBeOnePerson(vote.user());
    return absl::PermissionDeniedError("you have already approved " + approval.id() +
                                       ", which needs a second person's approval");
  }
  // Last, since the lookups above can be slow.
  if (call.live.Get()->IsApprover(call.caller, approval.grant())) return absl::OkStatus();
  return absl::PermissionDeniedError("you are not among the approvers of grant " +
                                     Quote(approval.grant()));
}

}  // namespace

absl::StatusOr<v1::ApprovalList> ListApprovals(const Daemon& daemon, const AdmittedCall& call,
                                               const v1::ListApprovalsRequest& request,
                                               const std::function<bool()>& is_over) {
  const absl::Time deadline =
      After(std::min(absl::Milliseconds(request.wait_ms()), kLongestApprovalWait));
  const auto keeps_waiting = [&] {
    return absl::Now() < deadline && !is_over() && !call.IsRevoked();
  };
  RETURN_IF_ERROR(daemon.approvals->CloseOutdated());
  while (true) {
    const uint64_t changes = daemon.approvals->changes();
    ASSIGN_OR_RETURN(v1::ApprovalList list, ToApprovalList(FindMatching(daemon, call, request)));
    if (list.version() != request.known_version()) return list;
    while (daemon.approvals->changes() == changes) {
      if (!keeps_waiting()) return list;
      daemon.approvals->AwaitChange(changes, kApprovalWaitStep);
    }
  }
}

absl::StatusOr<v1::ApprovalDetail> GetApproval(const Daemon& daemon, const AdmittedCall& call,
                                               const std::string& id) {
  RETURN_IF_ERROR(daemon.approvals->CloseOutdated());
  RETURN_IF_ERROR(FindVisible(daemon, call, {&id, &id + 1}).status());
  ASSIGN_OR_RETURN(v1::ApprovalDetail detail, daemon.approvals->rows().FindDetail(id));
  // The diff, or the error in its place, reveals whether a patch guessed a secret correctly. So
  // both are hidden from anyone who may be the requester under another identity.
  if (detail.diff().empty() && detail.diff_problem().empty()) return detail;
  const IdentityMatch match =
      CompareIdentities(call, detail.approval().uid()).value_or(IdentityMatch::kMaybeSame);
  if (match == IdentityMatch::kDifferent) return detail;
  detail.clear_diff();
  detail.set_diff_problem(
      match == IdentityMatch::kSame
          ? "only approvers may see it"
          : "Sandy cannot rule out that you are the requester, who may not see it");
  return detail;
}

absl::StatusOr<v1::ApprovalList> ExplainApprovals(const Daemon& daemon, const AdmittedCall& call,
                                                  const v1::ExplainApprovalsRequest& request,
                                                  const audit::Abandoned& abandoned) {
  if (request.reason().size() > kMaxApprovalReasonBytes ||
      request.evidence_size() > kMaxCitations) {
    return absl::OutOfRangeError(absl::StrCat("a reason can have at most ", kMaxApprovalReasonBytes,
                                              " bytes, and cite ", kMaxCitations,
                                              " evidence entries"));
  }
  if (request.reason().empty()) return absl::InvalidArgumentError("give a reason");
  RETURN_IF_ERROR(FindVisible(daemon, call, request.ids()).status());
  ASSIGN_OR_RETURN(const std::vector<std::string> cited,
                   FindCited(daemon, call.caller.uid(), request.evidence(), abandoned));
  RETURN_IF_ERROR(daemon.approvals->Explain(
      call.caller.uid(), {request.ids().begin(), request.ids().end()}, request.reason(), cited));
  return ToApprovalList(FindVisible(daemon, call, request.ids()));
}

absl::StatusOr<v1::ApprovalList> DecideApprovals(const Daemon& daemon, const AdmittedCall& call,
                                                 const v1::DecideApprovalsRequest& request) {
  if (request.note().size() > kMaxNoteBytes) {
    return absl::OutOfRangeError(absl::StrCat("a note can have at most ", kMaxNoteBytes, " bytes"));
  }
  const absl::StatusOr<ApprovalRows::List> approvals = FindVisible(daemon, call, request.ids());
  if (absl::IsNotFound(approvals.status())) {
    return WithCode(absl::StatusCode::kPermissionDenied, approvals.status());
  }
  RETURN_IF_ERROR(approvals.status());
  for (const v1::Approval& approval : *approvals) {
    RETURN_IF_ERROR(CheckMayVote(call, approval, request.approve()));
  }
  v1::Approval::Vote vote;
  vote.set_uid(call.caller.uid());
  vote.set_user(call.caller.Label());
  vote.set_at_ms(NowMs());
  vote.set_approves(request.approve());
  vote.set_note(request.note());
  RETURN_IF_ERROR(daemon.approvals->Decide(*approvals, vote));
  return ToApprovalList(FindVisible(daemon, call, request.ids()));
}

}  // namespace sandy::handlers

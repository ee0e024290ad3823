#include "sandyd/store/approval_rows.h"

#include <algorithm>

#include <absl/strings/str_cat.h>

namespace sandy {
namespace {

std::string OpenStates() {
  return absl::StrCat("(", v1::Approval::PENDING, ", ", v1::Approval::APPROVED, ", ",
                      v1::Approval::SENT, ")");
}

std::string IsClosed() { return "state NOT IN " + OpenStates(); }

}  // namespace

absl::Status ApprovalRows::Add(const v1::Approval& approval, const std::string& binding,
                               const v1::Requester& requester, const std::string& request) {
  return database_.Run(
      "INSERT INTO approvals (id, uid, grant_name, binding, state, asked_at_ms, record, requester, "
      "request) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
      {approval.id(), approval.uid(), approval.grant(), binding, int64_t{approval.state()},
       approval.asked_at_ms(), Database::Blob{approval.SerializeAsString()},
       Database::Blob{requester.SerializeAsString()}, Database::Blob{request}});
}

absl::Status ApprovalRows::Update(const v1::Approval& approval) {
  RETURN_IF_ERROR(database_.Script("PRAGMA synchronous = FULL"));
  absl::Status updated = database_.Run(
      "UPDATE approvals SET state = ?1, record = ?2, request = iif(?1 IN " + OpenStates() +
          ", request, x'') WHERE id = ?3",
      {int64_t{approval.state()}, Database::Blob{approval.SerializeAsString()}, approval.id()});
  updated.Update(database_.Script("PRAGMA synchronous = NORMAL"));
  return updated;
}

absl::Status ApprovalRows::SetDiff(const std::string& id, const std::string& diff,
                                   const std::string& problem) {
  return database_.Run("UPDATE approvals SET diff = ?, diff_problem = ? WHERE id = ?",
                       {diff, problem, id});
}

absl::StatusOr<v1::Approval> ApprovalRows::Find(const std::string& id) {
  ASSIGN_OR_RETURN(List found, Select("id = ?", {id}));
  if (found.empty()) return absl::NotFoundError("no such approval");
  return std::move(found.front());
}

absl::StatusOr<v1::ApprovalDetail> ApprovalRows::FindDetail(const std::string& id) {
  v1::ApprovalDetail detail;
  ASSIGN_OR_RETURN(*detail.mutable_approval(), Find(id));
  RETURN_IF_ERROR(database_.Run("SELECT request, diff, diff_problem FROM approvals WHERE id = ?",
                                {id}, [&detail](const Database::Row& row) {
                                  detail.set_request(row.Bytes(0));
                                  detail.set_diff(row.Bytes(1));
                                  detail.set_diff_problem(row.Bytes(2));
                                }));
  return detail;
}

absl::StatusOr<v1::Requester> ApprovalRows::FindRequester(const std::string& id) {
  v1::Requester requester;
  bool is_whole = false;
  RETURN_IF_ERROR(database_.Run(
      "SELECT requester FROM approvals WHERE id = ?", {id},
      [&](const Database::Row& row) { is_whole = requester.ParseFromString(row.Bytes(0)); }));
  if (!is_whole) return database_.Damaged("an approval's requester cannot be read");
  return requester;
}

absl::StatusOr<ApprovalRows::List> ApprovalRows::WithBinding(uid_t uid,
                                                             const std::string& binding) {
  return Select("uid = ? AND binding = ?", {uid, binding});
}

absl::StatusOr<ApprovalRows::List> ApprovalRows::InState(v1::Approval::State state) {
  return Select("state = ?", {int64_t{state}});
}

absl::StatusOr<ApprovalRows::List> ApprovalRows::OfUser(uid_t uid, int64_t newest) {
  return Select("uid = ?", {uid}, newest);
}

absl::StatusOr<ApprovalRows::List> ApprovalRows::OfGrant(const std::string& grant, int64_t newest) {
  return Select("grant_name = ?", {grant}, newest);
}

absl::Status ApprovalRows::ForgetAllBut(uid_t uid, int64_t newest) {
  return database_.Run(
      "DELETE FROM approvals WHERE rowid IN (SELECT rowid FROM approvals WHERE uid = ? AND " +
          IsClosed() + " ORDER BY rowid DESC LIMIT -1 OFFSET ?)",
      {uid, newest});
}

absl::Status ApprovalRows::ForgetBefore(int64_t time_ms) {
  return database_.Run("DELETE FROM approvals WHERE asked_at_ms < ? AND " + IsClosed(), {time_ms});
}

absl::StatusOr<ApprovalRows::List> ApprovalRows::Select(const std::string& condition,
                                                        std::vector<Database::Value> parameters,
                                                        int64_t newest) {
  List approvals;
  bool is_whole = true;
  parameters.emplace_back(newest);
  RETURN_IF_ERROR(database_.Run(
      "SELECT record FROM approvals WHERE " + condition + " ORDER BY rowid DESC LIMIT ?",
      parameters, [&](const Database::Row& row) {
        is_whole &= approvals.emplace_back().ParseFromString(row.Bytes(0));
      }));
  if (!is_whole) return database_.Damaged("an approval's record cannot be read");
  std::ranges::reverse(approvals);
  return approvals;
}

}  // namespace sandy

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "sandy/v1/approval.pb.h"
#include "sandyd/store/database.h"

namespace sandy {

// Approvals, in every state. Each list is in the order in which they were asked for.
class ApprovalRows {
 public:
  using List = std::vector<v1::Approval>;

  explicit ApprovalRows(Database& database) : database_(database) {}

  absl::Status Add(const v1::Approval& approval, const std::string& binding,
                   const v1::Requester& requester, const std::string& request);
  // The change survives a crash of the host, so that no approval can be used twice. Once it can no
  // longer be sent, its unmasked request is dropped. Only one thread may call this at a time.
  absl::Status Update(const v1::Approval& approval);
  absl::Status SetDiff(const std::string& id, const std::string& diff, const std::string& problem);

  absl::StatusOr<v1::Approval> Find(const std::string& id);
  absl::StatusOr<v1::ApprovalDetail> FindDetail(const std::string& id);
  absl::StatusOr<v1::Requester> FindRequester(const std::string& id);

  absl::StatusOr<List> WithBinding(uid_t uid, const std::string& binding);
  absl::StatusOr<List> InState(v1::Approval::State state);
  absl::StatusOr<List> OfUser(uid_t uid, int64_t newest);
  absl::StatusOr<List> OfGrant(const std::string& grant, int64_t newest);

  // These two spare those that are PENDING, APPROVED or SENT.
  absl::Status ForgetAllBut(uid_t uid, int64_t newest);
  absl::Status ForgetBefore(int64_t time_ms);

 private:
  absl::StatusOr<List> Select(const std::string& condition, std::vector<Database::Value> parameters,
                              int64_t newest = -1);

  Database& database_;
};

}  // namespace sandy

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "sandy/v1/evidence.pb.h"
#include "sandyd/store/database.h"

namespace sandy {

struct ReceiptRow {
  bool is_gather() const { return run_id == session; }

  std::string run_id;  // For a gather, its session's id.
  uid_t uid;
  std::string user;
  std::string session;
  int64_t session_id;  // Zero for a gather, or a run with no session.
  std::string script;
  int64_t started_at_ms;
  std::string envelope;       // Empty until the run has ended.
  std::string removed;        // Why its bodies are gone, if they are.
  std::string inputs_sha256;  // For its run_end record, in case sandyd dies before writing that.
};

struct ReportRow {
  v1::SessionContents contents;
  std::string envelope;
};

// The receipts of runs, gathers and reports, and the evidence entries that were withdrawn.
class Receipts {
 public:
  using RunIds = std::vector<std::string>;

  explicit Receipts(Database& database) : database_(database) {}

  // Does nothing if the run has a row already.
  absl::Status Add(const ReceiptRow& row);
  absl::Status Remove(const std::string& run_id);
  absl::Status NoteInputs(const std::string& run_id, const std::string& sha256);
  absl::Status SaveEnvelope(const std::string& run_id, const std::string& envelope,
                            int64_t body_bytes);
  absl::StatusOr<ReceiptRow> Find(const std::string& run_id);
  // In the order in which the runs started.
  absl::StatusOr<std::vector<ReceiptRow>> OfSession(int64_t session_id, int64_t limit);
  absl::StatusOr<std::vector<ReceiptRow>> Unsigned();
  absl::StatusOr<int64_t> BodyBytes(uid_t uid);

  // Whether the session is older than receipts, and has not had them made from the audit log.
  absl::StatusOr<bool> LacksReceipts(int64_t session_id);
  absl::Status NoteHasReceipts(int64_t session_id);

  // These two give runs whose bodies have not been removed.
  absl::StatusOr<RunIds> WithBodiesInSession(int64_t session_id);
  absl::StatusOr<RunIds> WithBodiesBefore(int64_t time_ms, int64_t most);
  absl::Status NoteRemoved(const std::string& run_id, const std::string& why);
  // These two delete whole rows, and return the runs whose files the caller must delete. The second
  // spares the sessions that still exist.
  absl::StatusOr<RunIds> ForgetSessionless(uid_t uid, int64_t keep);
  absl::StatusOr<RunIds> ForgetBefore(int64_t time_ms, int64_t most);

  // ALREADY_EXISTS if the entry was withdrawn before.
  absl::Status Withdraw(int64_t session_id, const v1::SessionContents::Withdrawal& withdrawal);
  absl::StatusOr<std::vector<v1::SessionContents::Withdrawal>> Withdrawals(int64_t session_id);

  // ALREADY_EXISTS if another user has a report with that id.
  absl::Status SaveReport(const std::string& id, int64_t session_id, const ReportRow& report);
  absl::StatusOr<ReportRow> FindReport(const std::string& id);

 private:
  absl::StatusOr<std::vector<ReceiptRow>> Select(const std::string& clause,
                                                 const std::vector<Database::Value>& parameters);
  absl::StatusOr<RunIds> QueryRuns(const std::string& sql,
                                   const std::vector<Database::Value>& parameters);

  Database& database_;
};

}  // namespace sandy

#include "sandyd/store/receipts.h"

#include "lib/base/time.h"

namespace sandy {

absl::Status Receipts::Add(const ReceiptRow& row) {
  return database_.Run(
      "INSERT INTO receipts (run_id, uid, user, session, session_id, script, started_at_ms) "
      "VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING",
      {row.run_id, row.uid, row.user, row.session, row.session_id, row.script, row.started_at_ms});
}

absl::Status Receipts::Remove(const std::string& run_id) {
  return database_.Run("DELETE FROM receipts WHERE run_id = ?", {run_id});
}

absl::Status Receipts::NoteInputs(const std::string& run_id, const std::string& sha256) {
  return database_.Run("UPDATE receipts SET inputs_sha256 = ? WHERE run_id = ?", {sha256, run_id});
}

absl::Status Receipts::SaveEnvelope(const std::string& run_id, const std::string& envelope,
                                    int64_t body_bytes) {
  return database_.Run(
      "UPDATE receipts SET envelope = ?, body_bytes = iif(removed = '', ?, 0) WHERE run_id = ?",
      {envelope, body_bytes, run_id});
}

absl::StatusOr<ReceiptRow> Receipts::Find(const std::string& run_id) {
  ASSIGN_OR_RETURN(std::vector<ReceiptRow> rows, Select("WHERE run_id = ?", {run_id}));
  if (rows.empty()) return absl::NotFoundError("no such run");
  return std::move(rows.front());
}

absl::StatusOr<std::vector<ReceiptRow>> Receipts::OfSession(int64_t session_id, int64_t limit) {
  return Select("WHERE session_id = ? ORDER BY started_at_ms, rowid LIMIT ?", {session_id, limit});
}

absl::StatusOr<std::vector<ReceiptRow>> Receipts::Unsigned() {
  return Select("WHERE envelope = ''", {});
}

absl::StatusOr<int64_t> Receipts::BodyBytes(uid_t uid) {
  int64_t bytes = 0;
  RETURN_IF_ERROR(database_.Run("SELECT bytes FROM body_totals WHERE uid = ?", {uid},
                                [&](const Database::Row& row) { bytes = row.Integer(0); }));
  return bytes;
}

absl::StatusOr<bool> Receipts::LacksReceipts(int64_t session_id) {
  bool lacks = false;
  RETURN_IF_ERROR(database_.Run("SELECT lacks_receipts FROM sessions WHERE id = ?", {session_id},
                                [&](const Database::Row& row) { lacks = row.Integer(0) != 0; }));
  return lacks;
}

absl::Status Receipts::NoteHasReceipts(int64_t session_id) {
  return database_.Run("UPDATE sessions SET lacks_receipts = 0 WHERE id = ?", {session_id});
}

absl::StatusOr<Receipts::RunIds> Receipts::WithBodiesInSession(int64_t session_id) {
  return QueryRuns("SELECT run_id FROM receipts WHERE session_id = ? AND removed = ''",
                   {session_id});
}

absl::StatusOr<Receipts::RunIds> Receipts::WithBodiesBefore(int64_t time_ms, int64_t most) {
  return QueryRuns("SELECT run_id FROM receipts WHERE removed = '' AND started_at_ms < ? LIMIT ?",
                   {time_ms, most});
}

absl::Status Receipts::NoteRemoved(const std::string& run_id, const std::string& why) {
  return database_.Run("UPDATE receipts SET removed = ?, body_bytes = 0 WHERE run_id = ?",
                       {why, run_id});
}

absl::StatusOr<Receipts::RunIds> Receipts::ForgetSessionless(uid_t uid, int64_t keep) {
  return QueryRuns(
      "DELETE FROM receipts WHERE envelope != '' AND rowid IN (SELECT rowid FROM receipts "
      "WHERE uid = ? AND session = '' ORDER BY started_at_ms DESC LIMIT -1 OFFSET ?) "
      "RETURNING run_id",
      {uid, keep});
}

absl::StatusOr<Receipts::RunIds> Receipts::ForgetBefore(int64_t time_ms, int64_t most) {
  RETURN_IF_ERROR(database_.Run(
      "DELETE FROM reports WHERE signed_at_ms < ? AND session_id NOT IN (SELECT id FROM sessions)",
      {time_ms}));
  // A report that is still kept needs all of its session's receipts.
  return QueryRuns(
      "DELETE FROM receipts WHERE rowid IN (SELECT rowid FROM receipts WHERE started_at_ms < ? AND "
      "removed != '' AND session_id NOT IN (SELECT id FROM sessions) AND "
      "session_id NOT IN (SELECT session_id FROM reports WHERE session_id != 0) LIMIT ?) "
      "RETURNING run_id",
      {time_ms, most});
}

absl::Status Receipts::Withdraw(int64_t session_id,
                                const v1::SessionContents::Withdrawal& withdrawal) {
  return database_.Run("INSERT INTO withdrawals VALUES (?, ?, ?, ?)",
                       {session_id, withdrawal.id(), withdrawal.reason(), withdrawal.at()});
}

absl::StatusOr<std::vector<v1::SessionContents::Withdrawal>> Receipts::Withdrawals(
    int64_t session_id) {
  std::vector<v1::SessionContents::Withdrawal> withdrawals;
  RETURN_IF_ERROR(database_.Run(
      "SELECT entry_id, reason, at FROM withdrawals WHERE session_id = ? ORDER BY rowid",
      {session_id}, [&](const Database::Row& row) {
        v1::SessionContents::Withdrawal& withdrawal = withdrawals.emplace_back();
        withdrawal.set_id(row.Bytes(0));
        withdrawal.set_reason(row.Bytes(1));
        withdrawal.set_at(row.Bytes(2));
      }));
  return withdrawals;
}

absl::Status Receipts::SaveReport(const std::string& id, int64_t session_id,
                                  const ReportRow& report) {
  RETURN_IF_ERROR(
      database_.Run("DELETE FROM reports WHERE id = ? AND uid = ?", {id, report.contents.uid()}));
  return database_.Run("INSERT INTO reports VALUES (?, ?, ?, ?, ?, ?)",
                       {id, report.contents.uid(), session_id, NowMs(),
                        Database::Blob{report.contents.SerializeAsString()}, report.envelope});
}

absl::StatusOr<ReportRow> Receipts::FindReport(const std::string& id) {
  ReportRow report;
  bool is_whole = true;
  RETURN_IF_ERROR(database_.Run("SELECT contents, envelope FROM reports WHERE id = ?", {id},
                                [&](const Database::Row& row) {
                                  is_whole = report.contents.ParseFromString(row.Bytes(0));
                                  report.envelope = row.Bytes(1);
                                }));
  if (!is_whole) return database_.Damaged("a report's record cannot be read");
  if (report.envelope.empty()) return absl::NotFoundError("no such report");
  return report;
}

absl::StatusOr<std::vector<ReceiptRow>> Receipts::Select(
    const std::string& clause, const std::vector<Database::Value>& parameters) {
  std::vector<ReceiptRow> rows;
  RETURN_IF_ERROR(
      database_.Run("SELECT run_id, uid, user, session, session_id, script, started_at_ms, "
                    "envelope, removed, inputs_sha256 FROM receipts " +
                        clause,
                    parameters, [&](const Database::Row& row) {
                      rows.push_back({row.Bytes(0), static_cast<uid_t>(row.Integer(1)),
                                      row.Bytes(2), row.Bytes(3), row.Integer(4), row.Bytes(5),
                                      row.Integer(6), row.Bytes(7), row.Bytes(8), row.Bytes(9)});
                    }));
  return rows;
}

absl::StatusOr<Receipts::RunIds> Receipts::QueryRuns(
    const std::string& sql, const std::vector<Database::Value>& parameters) {
  RunIds ids;
  RETURN_IF_ERROR(database_.Run(sql, parameters,
                                [&](const Database::Row& row) { ids.push_back(row.Bytes(0)); }));
  return ids;
}

}  // namespace sandy

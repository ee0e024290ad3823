#include <memory>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/common/process.h"
#include "lib/base/text.h"
#include "sandyctl/audit_heads.h"
#include "sandyctl/audit_view.h"
#include "sandyctl/commands.h"
#include "sandyctl/print.h"
#include "sandyctl/time_argument.h"

namespace sandy::ctl {
namespace {

using client::Json;

constexpr uint32_t kMaxLimit = 10'000;
constexpr uint32_t kLimitBeforeFollowing = 10;
constexpr size_t kRowsAlignedTogether = 10'000;

struct AuditFlags {
  bool all = false;
  std::string user;
  std::string session;
  std::string run;
  std::string type;
  std::string outcome;
  std::string since;
  std::string until;
  uint32_t limit = 0;
  bool follow = false;
  std::string heads;
  std::string key;
};

// A long list is printed in parts, as a log can be larger than memory.
absl::StatusOr<int> ListAsTable(const Context& context, const v1::ListAuditRequest& request) {
  std::vector<Row> rows = {AuditColumns()};
  absl::Status status;
  std::stop_source hang_up;
  const auto collect = [&](const v1::AuditRecords& records) {
    for (const std::string& line : records.lines()) rows.push_back(ToRow(ParseRecord(line)));
    if (rows.size() > kRowsAlignedTogether)
      status.Update(Print(FormatTable(std::exchange(rows, {}))));
    if (!status.ok()) hang_up.request_stop();
  };
  status.Update(context.daemon.ListAudit(request, collect, hang_up.get_token()));
  RETURN_IF_ERROR(status);
  return Finish(FormatTable(std::move(rows)));
}

// Streams, as a log can be larger than memory.
absl::StatusOr<int> ListAsJson(const Context& context, const v1::ListAuditRequest& request) {
  bool started = false;
  absl::Status status;
  std::stop_source hang_up;
  const auto print = [&](const v1::AuditRecords& records) {
    std::string text;
    for (const std::string& line : records.lines()) {
      absl::StrAppend(&text, std::exchange(started, true) ? ",\n" : "[\n",
                      client::DumpJson(ParseRecord(line)));
    }
    status.Update(Print(text));
    if (!status.ok()) hang_up.request_stop();
  };
  status.Update(context.daemon.ListAudit(request, print, hang_up.get_token()));
  if (status.ok()) return Finish(started ? "\n]\n" : "[]\n");
  // The array stays open, so that no reader takes part of the list for the whole.
  return PrintError(status, /*json=*/!started, /*as_run=*/false);
}

// It has no end, so under --json each record is a line of its own.
absl::StatusOr<int> Follow(const Context& context, const v1::ListAuditRequest& request) {
  ASSIGN_OR_RETURN(const auto interrupts, client::Interrupts::Watch(absl::Seconds(2)));
  std::vector<Row> rows = {AuditColumns()};
  const auto print = [&](const v1::AuditRecords& records) {
    std::string text;
    for (const std::string& line : records.lines()) {
      if (context.json) {
        absl::StrAppend(&text, client::DumpJson(ParseRecord(line)), "\n");
      } else {
        rows.push_back(ToRow(ParseRecord(line)));
      }
    }
    // If the reader has gone, Interrupts notices and stops the stream.
    Print(context.json ? text : FormatTable(std::exchange(rows, {}))).IgnoreError();
  };
  absl::Status ended = context.daemon.ListAudit(request, print, interrupts->token());
  if (interrupts->token().stop_requested()) return 0;
  if (!ended.ok()) return ended;
  return absl::UnavailableError("sandyd has stopped; follow again with --since");
}

absl::StatusOr<int> ListRecords(const Context& context, const AuditFlags& flags) {
  v1::ListAuditRequest request;
  request.set_all(flags.all);
  request.set_user(ToValidUtf8(flags.user));
  request.set_session(ToValidUtf8(flags.session));
  request.set_run_id(ToValidUtf8(flags.run));
  request.set_type(ToValidUtf8(flags.type));
  request.set_outcome(ToValidUtf8(flags.outcome));
  request.set_limit(flags.limit);
  const absl::Time now = absl::Now();
  if (!flags.since.empty()) {
    ASSIGN_OR_RETURN(const absl::Time since, ParseTimeArgument(flags.since, now));
    request.set_since_ms(absl::ToUnixMillis(since));
  }
  if (!flags.until.empty()) {
    ASSIGN_OR_RETURN(const absl::Time until, ParseTimeArgument(flags.until, now));
    request.set_until_ms(std::max<int64_t>(absl::ToUnixMillis(until), 1));
    if (flags.follow || request.until_ms() < request.since_ms()) {
      return absl::InvalidArgumentError(
          "--until must be later than --since, and excludes --follow");
    }
  }
  if (!flags.follow)
    return context.json ? ListAsJson(context, request) : ListAsTable(context, request);
  request.set_follow(true);
  if (flags.limit == 0 && flags.since.empty()) request.set_limit(kLimitBeforeFollowing);
  return Follow(context, request);
}

absl::StatusOr<int> VerifyLog(const Context& context, const AuditFlags& flags) {
  ASSIGN_OR_RETURN(const CheckedHeads heads, CheckHeads(context.daemon, flags.heads, flags.key));
  ASSIGN_OR_RETURN(const v1::AuditVerdict verdict, context.daemon.VerifyAudit(heads.request));
  const int code = verdict.ok() && heads.problem.empty() ? 0 : 1;
  if (context.json) {
    Json json = {{"ok", code == 0}, {"records", verdict.records()}, {"head", verdict.head()}};
    if (verdict.expired() > 0) json["expired"] = verdict.expired();
    if (code != 0) json["problem"] = verdict.ok() ? heads.problem : verdict.problem();
    if (!flags.heads.empty()) {
      json["heads"] = {{"signed", heads.signed_count},
                       {"unsigned", heads.unsigned_count},
                       {"badSignature", heads.bad_count}};
    }
    for (const std::string& place : verdict.breaks()) json["breaks"].push_back(place);
    return FinishJson(json, code);
  }
  std::vector<Row> rows = {{"chain:", verdict.ok() ? "OK" : "BROKEN: " + verdict.problem()},
                           {"verified:", absl::StrCat(verdict.records(), " records")},
                           {"head:", verdict.head()}};
  if (!flags.heads.empty()) {
    rows.push_back(
        {"given:", absl::StrCat(heads.signed_count, " signed, ", heads.unsigned_count,
                                " unsigned, ", heads.bad_count, " with a bad signature")});
  }
  if (!heads.problem.empty()) rows.push_back({"FAILED:", heads.problem});
  for (const std::string& place : verdict.breaks()) rows.push_back({"break:", place});
  if (verdict.expired() > 0) {
    rows.push_back({"expired:", absl::StrCat(verdict.expired(), " earlier records")});
  }
  return Finish(FormatTable(std::move(rows)), code);
}

absl::StatusOr<int> Rotate(const Context& context) {
  ASSIGN_OR_RETURN(const v1::RotateAuditResponse reply, context.daemon.RotateAudit());
  if (context.json) return FinishJson({{"file", reply.file()}});
  if (reply.file().empty()) return Finish("sandy: the present file is empty\n");
  return Finish(absl::StrCat("sandy: rotated to ", Printable(reply.file()), "\n"));
}

}  // namespace

void AddAuditCommand(Command& root) {
  const auto flags = std::make_shared<AuditFlags>();
  Command audit = root.Add("audit", "List, verify or rotate the audit log");
  audit.Add("list", "List your audit records, oldest first")
      .Flag("--all", flags->all, "Everyone's (root and operators)")
      .Text("--user", "USER", flags->user, "This user's, by name or uid (root and operators)")
      .Text("--session", "NAME", flags->session, "Only this session's")
      .Text("--run", "ID", flags->run, "Only this run's")
      .Text("--type", "TYPE", flags->type, "Only of this type, such as run_end")
      .Text("--outcome", "WORD", flags->outcome,
            "Only with this outcome or decision, such as refused")
      .Text("--since", "TIME", flags->since, "From 15m, 2h or 7d ago, a date, or an RFC 3339 time")
      .Text("--until", "TIME", flags->until, "Before such a time")
      .Number("--limit", kMaxLimit, flags->limit,
              "Only the newest N (default: all; 10 with --follow)")
      .Flag("-f,--follow", flags->follow, "Go on printing new records")
      .Does(WithFlags(flags, ListRecords));
  audit.Add("verify", "Check the log's hash chain; exits 1 if it is broken")
      .Text("--heads", "FILE", flags->heads,
            "Also check each SEQ:HASH[:SIGNATURE] in this file; - is stdin")
      .Text("--key", "KEYFILE", flags->key,
            "Require each head to be signed by a key in this file, from `key show`")
      .Does(WithFlags(flags, VerifyLog));
  audit.Add("rotate", "Start a new file of the log (root and operators)").Does({Rotate});
}

}  // namespace sandy::ctl

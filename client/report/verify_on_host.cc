// The part of verifying that asks sandyd.
#include <unistd.h>

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "client/evidence/host_source.h"
#include "client/report/facts.h"
#include "client/report/format1/verify.h"
#include "client/report/verify.h"
#include "client/workspace/sessions.h"
#include "lib/base/text.h"
#include "lib/evidence/signed_text.h"

namespace sandy::report {
namespace {

using evidence::HostSource;

// The report's session as it is now. Null if it has been deleted, though its name may be in use
// again.
std::unique_ptr<HostSource> SessionNow(const client::Daemon& daemon,
                                       const v1::SessionContents& then) {
  if (then.is_gather() || then.runs().empty()) return nullptr;
  v1::ListReceiptsRequest request;
  request.set_session(then.session());
  if (then.uid() != geteuid()) request.set_user(absl::StrCat(then.uid()));
  absl::StatusOr<std::unique_ptr<HostSource>> now = HostSource::Open(daemon, request);
  if (!now.ok()) return nullptr;
  const auto& runs = (*now)->contents().runs();
  return !runs.empty() && runs[0].run() == then.runs(0).run() ? *std::move(now) : nullptr;
}

absl::StatusOr<UniqueFd> OpenCitedOutput(const client::Daemon& daemon, const HostSource* now) {
  if (now == nullptr) return absl::NotFoundError("its session was deleted");
  if (now->contents().uid() != geteuid())
    return absl::NotFoundError("it is in another user's folder");
  const absl::StatusOr<client::Session> session =
      client::ResumeSession(daemon, now->contents().session());
  absl::StatusOr<UniqueFd> output = session.ok() ? session->folder.OpenOutput() : session.status();
  if (!output.ok()) return absl::NotFoundError("the session's folder cannot be opened");
  return output;
}

absl::Status NoteLaterEvents(const v1::SessionContents& then, HostSource& now, Verdict& verdict) {
  if (then.SerializeAsString() == now.contents().SerializeAsString()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Facts facts, ReadFacts(now));
  const size_t covered = std::min(verdict.claims + verdict.withdrawn, facts.findings.size());
  verdict.later_entries = facts.findings.size() - covered;
  for (size_t ref = 1; ref <= covered; ++ref) {
    const auto& withdrawal = facts.findings[ref - 1].withdrawal;
    const auto is_same = [&withdrawal](const auto& known) {
      return known.id() == withdrawal->id();
    };
    if (withdrawal && std::none_of(then.withdrawals().begin(), then.withdrawals().end(), is_same)) {
      verdict.later_withdrawals.push_back(ref);
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Verdict> VerifyWithReceipts(const client::Daemon& daemon, const ReportFile& file,
                                           HostSource& source) {
  ASSIGN_OR_RETURN(
      const evidence::SignedStatement receipt,
      evidence::SignedStatement::Parse(source.report_envelope(), evidence::kReportPredicate));
  ASSIGN_OR_RETURN(const v1::HostKeys host, daemon.GetKeys());
  ASSIGN_OR_RETURN(const evidence::PublicKeys keys,
                   evidence::PublicKeys::Parse(absl::StrJoin(host.public_keys(), "\n")));
  if (keys.Check(receipt) != evidence::Authenticity::kGenuine) {
    return Verdict{{{"evidence-altered", 0, "none of this host's keys has signed its receipt"}}};
  }
  const std::unique_ptr<HostSource> now = SessionNow(daemon, source.contents());
  const absl::StatusOr<UniqueFd> output = OpenCitedOutput(daemon, now.get());
  const auto read_data = [&output](const CitedFile& cited) -> absl::StatusOr<DataFile> {
    RETURN_IF_ERROR(output.status());
    return ReadDataFile(output->get(), cited);
  };
  ASSIGN_OR_RETURN(Verdict verdict, VerifyAgainstEvidence(file, receipt, source, read_data));
  if (now == nullptr || !verdict.problems.empty()) return verdict;
  if (const absl::Status read = NoteLaterEvents(source.contents(), *now, verdict); !read.ok()) {
    verdict.unchecked.push_back("what the session has recorded since: " +
                                Printable(read.message()));
  }
  return verdict;
}

}  // namespace

absl::StatusOr<Verdict> Verify(const client::Daemon& daemon, const ReportFile& file) {
  v1::ListReceiptsRequest request;
  request.set_report_id(file.id);
  const absl::StatusOr<std::unique_ptr<HostSource>> source = HostSource::Open(daemon, request);
  // A file of format 1 that has a receipt was not written by Sandy, and must not get the old
  // checks.
  if (source.ok()) return VerifyWithReceipts(daemon, file, **source);
  if (!absl::IsNotFound(source.status())) return source.status();
  if (file.version == 1) return format1::VerifyOnHost(daemon, file);
  return Verdict{{{"not-recorded", 0,
                   "this host has no receipt of this report that you may read; verify it on the "
                   "host that wrote it, as its author or an operator"}}};
}

}  // namespace sandy::report

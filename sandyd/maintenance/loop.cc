#include "sandyd/maintenance/loop.h"

#include <malloc.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/time.h"
#include "sandyd/maintenance/enforce.h"
#include "sandyd/maintenance/journal.h"
#include "sandyd/maintenance/reload.h"

namespace sandy {
namespace {

constexpr absl::Duration kTick = absl::Milliseconds(500);
constexpr absl::Duration kIndexInterval = absl::Seconds(2);
constexpr absl::Duration kIndexLifetime = absl::Hours(24);
constexpr absl::Duration kTidyInterval = absl::Minutes(1);

absl::Time DaysAgo(uint32_t days) { return absl::Now() - absl::Hours(24) * days; }

}  // namespace

absl::StatusOr<std::string> RotateAudit(const Daemon& daemon, const audit::Subject& who,
                                        uint64_t least_bytes) {
  ASSIGN_OR_RETURN(std::string file, daemon.audit->Rotate(least_bytes));
  if (file.empty()) return file;
  RETURN_IF_ERROR(daemon.audit->Append("audit_rotate", who, {{"file", BaseName(file)}}).status());
  RETURN_IF_ERROR(daemon.audit->Sync());
  AnnounceHead(daemon.audit->synced_head(), *daemon.host_key);
  return file;
}

MaintenanceLoop::MaintenanceLoop(const Daemon& daemon)
    : daemon_(daemon),
      watcher_([this](const std::stop_token& stop) { Watch(stop); }),
      reloader_([this](const std::stop_token& stop) { Reload(stop); }),
      cleaner_([this](const std::stop_token& stop) { RunCleanup(stop); }),
      remote_sweeper_([this](const std::stop_token& stop) { SweepRemote(stop); }),
      home_measurer_([this](const std::stop_token& stop) { MeasureHomes(stop); }),
      indexer_([this](const std::stop_token& stop) { IndexAudit(stop); }) {}

void MaintenanceLoop::Watch(const std::stop_token& stop) {
  while (SleepUntil(After(kTick), stop)) EnforcePolicy(daemon_);
}

void MaintenanceLoop::Reload(const std::stop_token& stop) {
  while (SleepUntil(After(kTick), stop)) {
    // It logs its own failure.
    if (reload_wanted_.exchange(false)) ReloadPolicy(daemon_, audit::DaemonSubject()).IgnoreError();
  }
}

void MaintenanceLoop::RunCleanup(const std::stop_token& stop) {
  std::shared_ptr<const policy::Policy> policy;
  absl::Time next_round = absl::InfinitePast();
  bool can_rotate = true;  // After a failure, retry only once per round.
  uint64_t announced = 0;
  do {
    const auto last = std::exchange(policy, daemon_.policy->Get());
    const v1::RetentionSettings& retention = policy->proto().retention();
    if (policy != last || absl::Now() >= next_round) {
      next_round = After(kTidyInterval);
      can_rotate = true;
      ApplyRetention(retention);
      LogIfError(daemon_.audit->Sync(), "save the audit log's head");
      const audit::Head head = daemon_.audit->synced_head();
      if (std::exchange(announced, head.seq) != head.seq) AnnounceHead(head, *daemon_.host_key);
      // glibc keeps freed pages in each thread's arena, so sandyd would stay at its busiest size.
      malloc_trim(0);
    }
    if (daemon_.image_store->HasReleased()) daemon_.images->Sweep();
    daemon_.disk->UpdateSpareFile();
    daemon_.RecordStart().IgnoreError();  // A failure was already logged at start-up.
    if (!can_rotate) continue;
    const auto rotated =
        RotateAudit(daemon_, audit::DaemonSubject(), retention.audit_file_mb() * kMiB);
    LogIfError(rotated.status(), "rotate the audit log");
    can_rotate = rotated.ok();
  } while (SleepUntil(After(kTick), stop));
}

void MaintenanceLoop::SweepRemote(const std::stop_token& stop) {
  while (SleepUntil(After(kTick), stop)) {
    daemon_.shims->Sweep([this](uid_t user) { return !daemon_.runs->queue().Views(user).empty(); });
  }
}

void MaintenanceLoop::MeasureHomes(const std::stop_token& stop) {
  while (SleepUntil(After(kTick), stop)) daemon_.homes->Measure();
}

void MaintenanceLoop::IndexAudit(const std::stop_token& stop) {
  absl::Duration pause = absl::ZeroDuration();
  absl::Time discard_at = After(kIndexLifetime);
  while (SleepUntil(After(pause), stop)) {
    pause = kIndexInterval;
    if (!daemon_.disk->CheckRoom(DiskReserve::Use::kBulk, 0).ok()) continue;
    if (absl::Now() >= discard_at) {
      discard_at = After(kIndexLifetime);
      daemon_.audit->DiscardIndex();
    }
    const absl::StatusOr<bool> has_more = daemon_.audit->UpdateIndex();
    if (!has_more.ok()) {
      if (!absl::IsDataLoss(has_more.status()))
        LogIfError(has_more.status(), "index the audit log");
      pause = kTidyInterval;
    } else if (*has_more) {
      pause = absl::ZeroDuration();
    }
  }
}

void MaintenanceLoop::ApplyRetention(const v1::RetentionSettings& retention) {
  if (retention.has_run_days()) {
    LogIfError(daemon_.runs->archive().ForgetBefore(DaysAgo(retention.run_days())),
               "forget old runs");
  }
  if (retention.has_audit_days()) {
    LogIfError(daemon_.evidence->SignInterrupted(), "sign interrupted runs' receipts");
    LogIfError(daemon_.audit->Expire(DaysAgo(retention.audit_days())), "remove old audit files");
    LogIfError(daemon_.evidence->ForgetBefore(DaysAgo(retention.audit_days())),
               "forget old receipts");
  }
  LogIfError(daemon_.evidence->ExpireBodies(DaysAgo(retention.evidence_days())),
             "remove old evidence");
  LogIfError(daemon_.store->approvals().ForgetBefore(
                 absl::ToUnixMillis(DaysAgo(retention.evidence_days()))),
             "forget old approvals");
  LogIfError(daemon_.packages->RemoveUnusedSince(DaysAgo(retention.package_days())),
             "remove unused packages");
  LogIfError(daemon_.store->masked_objects().DeleteExpired(), "forget old masked objects");
}

}  // namespace sandy

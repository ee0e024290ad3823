#include "sandyd/runs/run.h"

#include <sys/eventfd.h>

#include <utility>

#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"
#include "sandyd/runs/output_file.h"
#include "sandyd/runs/result.h"

namespace sandy {

Run::Run(std::optional<int64_t> session_id, audit::Subject subject, v1::Run view,
         std::set<std::string> client_sources, UniqueFd output, UniqueFd wake, DiskReserve& disk)
    : session_id_(session_id),
      subject_(std::move(subject)),
      client_sources_(std::move(client_sources)),
      output_(std::move(output)),
      wake_(std::move(wake)),
      disk_(disk),
      view_(std::move(view)) {}

v1::Run Run::View() const {
  const absl::MutexLock lock(&mutex_);
  return view_;
}

void Run::Stop(v1::RunResult reason) {
  const absl::MutexLock lock(&mutex_);
  if (!stop_reason_) stop_reason_ = std::move(reason);
  eventfd_write(wake_fd(), 1);
}

void Run::Renew(const gateway::Renew& renewal) {
  const absl::MutexLock lock(&mutex_);
  wanted_.erase(renewal.source());
  gateway::Renew& held = renewals_[renewal.source()];
  // A failure must not take the place of credentials that have yet to be passed on.
  if (renewal.has_failure() && (held.has_identity() || held.has_kubernetes())) return;
  held = renewal;
  held.set_run_id(id());
  eventfd_write(wake_fd(), 1);
}

void Run::Want(const std::string& source) {
  if (!client_sources_.contains(source)) return;
  const absl::MutexLock lock(&mutex_);
  Changed();
  wanted_[source] = changes_;
}

std::map<std::string, uint64_t> Run::Wanted() const {
  const absl::MutexLock lock(&mutex_);
  return wanted_;
}

uint64_t Run::WaitForChange(uint64_t seen, absl::Duration most) const {
  const absl::MutexLock lock(&mutex_);
  changed_.WaitFor(&mutex_, most,
                   [&]() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_) { return changes_ > seen; });
  return changes_;
}

void Run::Acknowledge() const {
  eventfd_t count = 0;
  eventfd_read(wake_fd(), &count);
}

std::optional<v1::RunResult> Run::stop_reason() const {
  const absl::MutexLock lock(&mutex_);
  return stop_reason_;
}

std::vector<gateway::Renew> Run::TakeRenewals() {
  const absl::MutexLock lock(&mutex_);
  std::vector<gateway::Renew> taken;
  taken.reserve(renewals_.size());
  for (auto& [source, renewal] : std::exchange(renewals_, {})) taken.push_back(std::move(renewal));
  return taken;
}

void Run::Print(v1::Output::Stream stream, absl::string_view data) {
  const absl::string_view kept = data.substr(0, kMaxOutputBytes - printed_);
  printed_ += kept.size();
  constexpr size_t kSmallOutputBytes = 128 * kKiB;
  const auto use =
      printed_ <= kSmallOutputBytes ? DiskReserve::Use::kSmall : DiskReserve::Use::kBulk;
  absl::Status stored = kept.empty() ? absl::OkStatus() : disk_.CheckRoom(use, kept.size());
  const bool is_full = absl::IsResourceExhausted(stored);
  if (stored.ok()) stored = AppendOutput(output_fd(), stream, kept);
  if (!stored.ok()) {
    printed_ = kMaxOutputBytes;  // Nothing may follow a lost or torn chunk.
    Stop(is_full ? MakeResult(v1::RunResult::LIMIT_EXCEEDED,
                              "the rest of the output cannot be kept, as " + Message(stored))
                 : ResultOfError(stored));
  }
  if (kept.size() < data.size()) {
    Stop(MakeResult(v1::RunResult::LIMIT_EXCEEDED,
                    absl::StrCat("the script printed more than ", kMaxOutputBytes / kMiB,
                                 " MiB; write large results to files under SANDY_OUTPUT")));
  }
  const absl::MutexLock lock(&mutex_);
  Changed();
}

void Run::SetState(v1::Run::State state) {
  const absl::MutexLock lock(&mutex_);
  view_.set_state(state);
}

void Run::SetWarm(bool warm) {
  const absl::MutexLock lock(&mutex_);
  view_.set_warm(warm);
}

void Run::SetMemory(uint64_t bytes) {
  const absl::MutexLock lock(&mutex_);
  view_.set_memory_bytes(bytes);
}

void Run::Finish(v1::Run final_view) {
  const absl::MutexLock lock(&mutex_);
  view_ = std::move(final_view);
  renewals_.clear();
  wanted_.clear();
  Changed();
}

void Run::Changed() {
  ++changes_;
  changed_.SignalAll();
}

}  // namespace sandy

#include "sandyd/rpc/metrics.h"

#include <malloc.h>

#include "lib/base/file.h"
#include "sandyd/runs/result.h"

namespace sandy::handlers {
namespace {

using Counts = std::map<std::string, uint64_t>;

class Builder {
 public:
  v1::Metric& Add(v1::Metric::Kind kind, const std::string& name, const char* help,
                  const char* label = "", const Counts& counts = {}) {
    v1::Metric& metric = *metrics_.add_metrics();
    metric.set_kind(kind);
    metric.set_name("sandy_" + name);
    metric.set_help(help);
    metric.set_label(label);
    for (const auto& [value, count] : counts) {
      v1::Metric::Sample& sample = *metric.add_samples();
      sample.set_label(value);
      sample.set_value(static_cast<double>(count));
    }
    return metric;
  }

  void Single(v1::Metric::Kind kind, const std::string& name, const char* help, uint64_t value) {
    Add(kind, name, help, "", {{"", value}});
  }

  v1::Metrics Finish() && { return std::move(metrics_); }

 private:
  v1::Metrics metrics_;
};

// Every outcome is exported from the start, even at zero, so that its first increment shows in a
// rate.
void AddCounters(audit::Log::Tally tally, Builder& out) {
  const auto add = [&](const char* name, const char* help, const char* type, const char* label,
                       const std::vector<std::string>& values) {
    for (const std::string& value : values) tally.records[type].try_emplace(value, 0);
    out.Add(v1::Metric::COUNTER, name, help, label, tally.records[type]);
  };
  std::vector<std::string> outcomes;
  for (int outcome = v1::RunResult::OK; outcome <= v1::RunResult::Outcome_MAX; ++outcome) {
    outcomes.push_back(OutcomeName(static_cast<v1::RunResult::Outcome>(outcome)));
  }
  add("runs_finished_total", "Runs that have ended.", "run_end", "outcome", outcomes);
  add("requests_total", "Network requests of scripts and servers.", "request", "decision",
      {"allowed", "refused"});
  add("tool_calls_total", "Calls to third-party MCP tools.", "mcp_call", "outcome",
      {"ok", "error"});
  add("policy_reloads_total", "Attempts to reload the policy.", "policy_reload", "outcome",
      {"ok", "failed"});
  out.Single(v1::Metric::COUNTER, "approvals_requested_total", "Approvals that were asked for.",
             tally.records["approval_request"][""]);
  add("approval_decisions_total", "Approvers' decisions.", "approval_decision", "decision",
      {"approved", "denied"});
  add("approvals_ended_total", "How approvals ended, unless they were denied.", "approval_end",
      "outcome", {"applied", "failed", "unknown", "not-sent", "expired", "ended"});
  add("approval_webhooks_total", "Messages to approvers' webhooks.", "approval_webhook", "outcome",
      {"delivered", "failed", "dropped"});
  out.Single(v1::Metric::COUNTER, "refused_calls_total", "Refused calls that were recorded.",
             tally.records["rpc_refused"]["refused"]);
  out.Single(v1::Metric::COUNTER, "audit_write_failures_total",
             "Audit records that could not be written.", tally.failed_writes);
}

// Unlike the resident size, this leaves out freed memory that the allocator keeps, so it shows even
// a slow leak.
uint64_t HeapBytes() {
  const struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;  // In the arenas, and in mappings of their own.
}

}  // namespace

v1::Metrics GetMetrics(const Daemon& daemon, const Gate& gate) {
  Builder out;
  AddCounters(daemon.audit->tally(), out);
  daemon.runs->durations().WriteTo(out.Add(v1::Metric::HISTOGRAM, "run_duration_seconds",
                                           "From a run's acceptance to its result."));
  const RunQueue::Load runs = daemon.runs->queue().load();
  out.Add(v1::Metric::GAUGE, "runs", "Unfinished runs.", "state",
          {{"going", runs.going}, {"waiting", runs.waiting}});
  const auto gauge = [&out](const char* name, const char* help, uint64_t value) {
    out.Single(v1::Metric::GAUGE, name, help, value);
  };
  if (const auto pending = daemon.approvals->rows().InState(v1::Approval::PENDING); pending.ok()) {
    gauge("approvals_pending", "Requests that wait for a decision.", pending->size());
  }
  gauge("servers", "Third-party MCP servers that are up or starting.", daemon.servers->size());
  gauge("remote_shims", "Remote users' shims that are running.", daemon.shims->count());
  gauge("connections", "Open connections to sandyd.", gate.connections());
  gauge("heap_bytes", "Memory that sandyd has allocated and not freed.", HeapBytes());
  gauge("jail_memory_bytes", "Memory of all jails but containers.", daemon.jailer->MemoryBytes());
  gauge("state_free_bytes", "Free space on the state folder's disk.",
        FreeBytes(daemon.state_folder).value_or(0));
  gauge("audit_seq", "The seq of the last audit record.", daemon.audit->head().seq);
  const v1::Image image = daemon.images->Describe();
  gauge("image_ready", "1 if runs have an image.", image.usable() ? 1 : 0);
  gauge("image_outdated", "1 if the image needs to be rebuilt.",
        image.state() == v1::Image::OUTDATED ? 1 : 0);
  return std::move(out).Finish();
}

}  // namespace sandy::handlers

#include "policy/limits.h"

#include <array>
#include <optional>
#include <span>

namespace sandy::policy {
namespace {

namespace pb = google::protobuf;

struct LimitRule {
  const char* field;
  uint32_t least;
  uint32_t most;
  std::optional<uint32_t> fallback;  // Without one, the field stays absent.
};

// The lower bounds are what Node needs to start.
constexpr std::array kLimitRules = {
    LimitRule{"memory_mb", 32, 1024 * 1024, 1024},
    LimitRule{"cpu_percent", 1, 100 * 1024, 100},
    LimitRule{"pids", 16, 32768, 128},
    LimitRule{"timeout_seconds", 1, 24 * 3600, 900},
    LimitRule{"concurrent_runs", 1, 256, 8},
    LimitRule{"wait_seconds", 0, 3600, 45},
    LimitRule{"output_mb", 1, 1024 * 1024, 4096},
    LimitRule{"requests", 1, 100'000'000, 100'000},
    LimitRule{"warm_mb", 0, 1024 * 1024, 800},
    LimitRule{"waiting_runs", 0, 256, 64},
    LimitRule{"connections", 4, 4096, 512},
    LimitRule{"calls_per_second", 1, 1'000'000, 500},
    LimitRule{"requests_per_second", 10, 1'000'000, 2000},
    LimitRule{"kept_mb", 1, 1024 * 1024, 1024},
    LimitRule{"evidence_mb", 1, 1024 * 1024, 2048},
    LimitRule{"home_mb", 1, 1024 * 1024, 4096},
    LimitRule{"pending_approvals", 1, 200, 32},
    LimitRule{"audit_mb_per_hour", 1, 1024 * 1024, 512},
    LimitRule{"user_memory_mb", 128, 64 * 1024 * 1024},
    LimitRule{"user_cpu_percent", 1, 100 * 1024},
    LimitRule{"user_pids", 64, 4 * 1024 * 1024},
};
constexpr std::array kMcpRules = {
    LimitRule{"servers", 1, 64, 8},
    LimitRule{"idle_seconds", 1, 24 * 3600, 300},
};
constexpr std::array kApproverRules = {
    LimitRule{"required", 1, 2, 1},
    LimitRule{"expiry_seconds", 1, 24 * 3600, 1800},
};
constexpr std::array kWarmRules = {
    LimitRule{"sandboxes", 0, 16, 2},
    LimitRule{"idle_seconds", 1, 24 * 3600, 300},
    LimitRule{"memory_mb", 0, 1024 * 1024, 4096},
};
constexpr std::array kHostRules = {
    LimitRule{"connections", 8, 65536, 8192},
    LimitRule{"runs", 1, 1024, 512},
    LimitRule{"waiting_runs", 0, 16384, 2048},
    LimitRule{"memory_mb", 256, 64 * 1024 * 1024},
    LimitRule{"cpu_percent", 1, 100 * 1024},
    LimitRule{"pids", 128, 4 * 1024 * 1024},
    LimitRule{"requests_per_second", 10, 1'000'000, 20'000},
    LimitRule{"kept_mb", 1, 64 * 1024 * 1024, 16384},
    LimitRule{"free_disk_mb", 0, 64 * 1024 * 1024, 256},
    LimitRule{"drain_seconds", 0, 600, 30},
};
constexpr std::array kOidcRules = {
    LimitRule{"active_users", 1, 2000, 1000},
    LimitRule{"idle_seconds", 1, 24 * 3600, 600},
};
constexpr std::array kRetentionRules = {
    LimitRule{"run_days", 1, 36500},
    LimitRule{"audit_days", 1, 36500},
    LimitRule{"audit_file_mb", 1, 1024 * 1024, 256},
    LimitRule{"package_days", 1, 36500, 30},
    LimitRule{"evidence_days", 1, 36500, 30},
};

absl::Status CheckRanges(const pb::Message& limits, std::span<const LimitRule> rules,
                         const ConfigLocation& location) {
  const pb::Reflection& reflection = *limits.GetReflection();
  for (const LimitRule& rule : rules) {
    const pb::FieldDescriptor* field = limits.GetDescriptor()->FindFieldByName(rule.field);
    const uint32_t value = reflection.GetUInt32(limits, field);
    if (reflection.HasField(limits, field) && (value < rule.least || value > rule.most)) {
      return location.Error(
          rule.field, -1, absl::StrCat(value, " is not between ", rule.least, " and ", rule.most));
    }
  }
  return absl::OkStatus();
}

void FillDefaults(pb::Message& limits, std::span<const LimitRule> rules) {
  const pb::Reflection& reflection = *limits.GetReflection();
  for (const LimitRule& rule : rules) {
    const pb::FieldDescriptor* field = limits.GetDescriptor()->FindFieldByName(rule.field);
    if (rule.fallback && !reflection.HasField(limits, field)) {
      reflection.SetUInt32(&limits, field, *rule.fallback);
    }
  }
}

}  // namespace

absl::Status CompleteLimits(v1::Grant& grant, const ConfigLocation& location) {
  RETURN_IF_ERROR(CheckRanges(grant.limits(), kLimitRules, location.Enter("limits")));
  FillDefaults(*grant.mutable_limits(), kLimitRules);
  RETURN_IF_ERROR(CheckRanges(grant.approvers(), kApproverRules, location.Enter("approvers")));
  if (grant.has_approvers()) FillDefaults(*grant.mutable_approvers(), kApproverRules);
  if (!grant.has_mcp()) return absl::OkStatus();
  RETURN_IF_ERROR(CheckRanges(grant.mcp(), kMcpRules, location.Enter("mcp")));
  FillDefaults(*grant.mutable_mcp(), kMcpRules);
  return absl::OkStatus();
}

absl::Status CheckSettings(const v1::Policy& part, const ConfigLocation& top) {
  RETURN_IF_ERROR(CheckRanges(part.warm(), kWarmRules, top.Enter("warm")));
  RETURN_IF_ERROR(CheckRanges(part.host(), kHostRules, top.Enter("host")));
  RETURN_IF_ERROR(CheckRanges(part.oidc(), kOidcRules, top.Enter("oidc")));
  return CheckRanges(part.retention(), kRetentionRules, top.Enter("retention"));
}

void FillSettings(v1::Policy& whole) {
  FillDefaults(*whole.mutable_warm(), kWarmRules);
  FillDefaults(*whole.mutable_host(), kHostRules);
  FillDefaults(*whole.mutable_retention(), kRetentionRules);
  if (whole.has_oidc()) FillDefaults(*whole.mutable_oidc(), kOidcRules);
}

}  // namespace sandy::policy

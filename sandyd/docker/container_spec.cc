#include "sandyd/docker/container_spec.h"

#include <vector>

#include <absl/strings/str_cat.h>

#include "lib/confine/container_entry.h"
#include "lib/confine/landlock.h"
#include "lib/confine/seccomp.h"

namespace sandy::docker {
namespace {

using Json = nlohmann::json;

Json ToJson(const spawn::SystemCallRule& rule) {
  Json args = Json::array();
  for (const scmp_arg_cmp& condition : rule.conditions) {
    args.push_back({{"index", condition.arg},
                    {"op", condition.op == SCMP_CMP_EQ ? "SCMP_CMP_EQ" : "SCMP_CMP_MASKED_EQ"},
                    {"value", condition.datum_a},
                    {"valueTwo", condition.datum_b}});
  }
  Json entry = {{"names", Json::array({rule.name})}, {"action", "SCMP_ACT_ALLOW"}, {"args", args}};
  if (rule.error != 0) entry.update({{"action", "SCMP_ACT_ERRNO"}, {"errnoRet", rule.error}});
  return entry;
}

// Sandy's own rules, and the few calls with which sandy-entry finishes the jail. Its last step is
// to load Sandy's rules alone, on top of these.
Json SeccompProfile(jail::JailSpec::Profile profile) {
  std::vector<spawn::SystemCallRule> rules = spawn::SystemCallRules(profile);
  for (const std::string name : {"socket", "prctl", "openat2", "seccomp", "landlock_create_ruleset",
                                 "landlock_add_rule", "landlock_restrict_self"}) {
    std::erase_if(rules, [&](const spawn::SystemCallRule& rule) { return rule.name == name; });
    rules.push_back({name, 0, {}});
  }
  Json calls = Json::array();
  for (const spawn::SystemCallRule& rule : rules) calls.push_back(ToJson(rule));
  return {{"defaultAction", "SCMP_ACT_ERRNO"}, {"syscalls", calls}};
}

// An empty folder for each top-level one that sandy-docker will mount.
Json MountPoints(const jail::JailSpec& spec) {
  Json points = Json::object();
  const auto add = [&points](const std::string& path) {
    points["/" + path.substr(0, path.find('/'))] = "ro,size=4k";
  };
  for (const jail::File& file : spec.files()) add(file.path());
  for (const jail::Mount& mount : spec.mounts()) add(mount.target());
  for (const std::string& path : spec.mount_points()) add(path);
  for (const char* present : {"/dev", "/etc", "/proc", "/sys"}) points.erase(present);
  return points;
}

}  // namespace

ResourceLimits LimitsOf(const jail::JailSpec& spec) {
  const jail::Limits& limits = spec.container().limits();
  return {limits.memory_bytes(), limits.cpu_percent(), limits.pids()};
}

Json ContainerSpec(const jail::JailSpec& spec, const std::string& token) {
  const ResourceLimits limits = LimitsOf(spec);
  const std::string seccomp = "seccomp=" + SeccompProfile(spec.profile()).dump();
  const Json host = {
      {"NetworkMode", "none"},
      {"IpcMode", "none"},
      {"CgroupnsMode", "private"},
      {"ReadonlyRootfs", true},
      {"CapDrop", Json::array({"ALL"})},
      {"SecurityOpt", Json::array({"no-new-privileges", seccomp})},
      {"Init", false},
      {"Tmpfs", MountPoints(spec)},
      {"Memory", limits.memory_bytes},
      {"MemorySwap", limits.memory_bytes},
      {"MemorySwappiness", 0},
      {"CpuPeriod", kCpuPeriodUs},
      {"CpuQuota", limits.CpuQuotaUs()},
      {"PidsLimit", limits.pids},
      {"OomScoreAdj", 500},
      {"LogConfig", {{"Type", "none"}}},
  };
  return {
      {"Image", spec.container().image()},
      {"Entrypoint", Json::array({absl::StrCat("/", kEntryName), token,
                                  std::to_string(spawn::LandlockVersion())})},
      {"User", absl::StrCat(spec.id(), ":", spec.id())},
      {"Hostname", "sandy"},
      {"NetworkDisabled", true},
      {"Labels", {{kOwnerLabel, spec.container().owner()}}},
      {"HostConfig", host},
  };
}

}  // namespace sandy::docker

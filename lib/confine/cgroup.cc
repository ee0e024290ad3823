#include "lib/confine/cgroup.h"

#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/time.h"
#include "lib/confine/cgroup_mounts.h"

namespace sandy {
namespace {

constexpr const char* kControllers = "+memory +cpu +pids";

absl::Status Set(const std::string& folder, const char* file, const absl::AlphaNum& value) {
  return WriteAt(AT_FDCWD, folder + "/" + file, value.Piece());
}

// The number after `key` in one of the cgroup's files, or zero.
uint64_t Get(const std::string& folder, const char* file, absl::string_view key = "") {
  const std::string text = ReadFile(folder + "/" + file, 64 * kKiB).value_or("");
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    uint64_t value = 0;
    if (absl::ConsumePrefix(&line, key) && absl::SimpleAtoi(line, &value)) return value;
  }
  return 0;
}

std::set<pid_t> Members(const std::string& folder) {
  const std::string text = ReadFile(folder + "/cgroup.procs", 16 * kMiB).value_or("");
  std::set<pid_t> pids;
  for (const absl::string_view line : absl::StrSplit(text, '\n')) {
    if (pid_t pid = 0; absl::SimpleAtoi(line, &pid) && pid > 0) pids.insert(pid);
  }
  return pids;
}

void KillMembers(const std::string& folder) {
  if (Set(folder, "cgroup.kill", 1).ok()) return;
  // Version 1 has no such file. A pid that is listed both before and after its pidfd is opened is
  // either the member or dead, so no unrelated process is killed.
  for (const pid_t pid : Members(folder)) {
    const UniqueFd pidfd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
    if (pidfd.valid() && Members(folder).contains(pid)) {
      syscall(SYS_pidfd_send_signal, pidfd.get(), SIGKILL, nullptr, 0);
    }
  }
}

absl::Status Remove(const std::string& folder) {
  const absl::Time deadline = After(absl::Seconds(10));
  while (rmdir(folder.c_str()) < 0 && errno != ENOENT) {
    if (const int error = errno; error != EBUSY || absl::Now() > deadline) {
      return ErrnoError("remove the cgroup " + folder, error);
    }
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end; entry != end;
         entry.increment(error)) {
      if (entry->is_directory(error)) RETURN_IF_ERROR(Remove(entry->path()));
    }
    KillMembers(folder);
    absl::SleepFor(absl::Milliseconds(2));
  }
  return absl::OkStatus();
}

// In version 2 a cgroup cannot both hold processes and limit its children. A daemon that is alone
// in its cgroup, as under systemd's Delegate=yes, steps into a leaf and uses that cgroup. One that
// shares it, as when started from a shell, uses the top of the hierarchy.
absl::StatusOr<std::string> PrepareV2Parent(const Hierarchy& hierarchy) {
  std::string parent = hierarchy.top;
  if (Members(hierarchy.own) == std::set{getpid()}) {
    parent = hierarchy.own;
    const std::string leaf = parent + "/daemon";
    if (mkdir(leaf.c_str(), 0755) < 0 && errno != EEXIST) return ErrnoError(leaf);
    RETURN_IF_ERROR(Set(leaf, "cgroup.procs", 0));
  }
  RETURN_IF_ERROR(
      Annotate(Set(parent, "cgroup.subtree_control", kControllers),
               "in a container, start sandyd in a cgroup that no other process shares"));
  return parent;
}

// Version 1 refuses a CPU quota above an ancestor's, which would bind anyway.
uint64_t WithinAncestors(uint64_t quota_us, std::filesystem::path folder) {
  for (folder = folder.parent_path(); folder.has_filename(); folder = folder.parent_path()) {
    const uint64_t quota = Get(folder, "cpu.cfs_quota_us");  // Zero if unlimited.
    const uint64_t period = Get(folder, "cpu.cfs_period_us");
    if (quota > 0 && period > 0) quota_us = std::min(quota_us, quota * kCpuPeriodUs / period);
  }
  return quota_us;
}

using Hierarchies = std::map<std::string, Hierarchy>;

absl::StatusOr<Hierarchies> HierarchiesOf(const std::string& process) {
  ASSIGN_OR_RETURN(const std::string mounts, ReadFile("/proc/self/mountinfo", 64 * kMiB));
  ASSIGN_OR_RETURN(const std::string own, ReadFile("/proc/" + process + "/cgroup", 1 * kMiB));
  return FindHierarchies(mounts, own);
}

bool IsVersion1(const Hierarchies& found) {
  return found.contains("memory") && found.contains("cpu") && found.contains("pids");
}

}  // namespace

absl::StatusOr<std::unique_ptr<Cgroup>> Cgroup::OfContainer(pid_t pid,
                                                            const std::string& container_id) {
  ASSIGN_OR_RETURN(Hierarchies found, HierarchiesOf(std::to_string(pid)));
  const bool v1 = IsVersion1(found);
  const auto own = [&](const char* controller) { return found[v1 ? controller : ""].own; };
  const Folders folders = {own("memory"), own("cpu"), own("pids")};
  for (const std::string& folder : {folders.memory, folders.cpu, folders.pids}) {
    if (!absl::StrContains(BaseName(folder), container_id)) {
      return absl::UnavailableError("the container has no cgroup of its own that sandyd can see");
    }
  }
  return std::make_unique<Cgroup>(v1 ? 1 : 2, folders);
}

absl::StatusOr<std::unique_ptr<Cgroup>> Cgroup::CreateRoot(const std::string& name) {
  ASSIGN_OR_RETURN(Hierarchies found, HierarchiesOf("self"));
  std::unique_ptr<Cgroup> root;
  if (IsVersion1(found)) {
    const auto below = [&](const char* controller) { return found[controller].own + "/" + name; };
    root = std::make_unique<Cgroup>(1, Folders{below("memory"), below("cpu"), below("pids")});
  } else if (found.contains("")) {
    ASSIGN_OR_RETURN(const std::string parent, PrepareV2Parent(found[""]));
    const std::string folder = parent + "/" + name;
    root = std::make_unique<Cgroup>(2, Folders{folder, folder, folder});
  } else {
    return absl::UnavailableError("no cgroup file system is mounted");
  }
  for (const std::string& folder : root->DistinctFolders()) RETURN_IF_ERROR(Remove(folder));
  RETURN_IF_ERROR(root->Make());
  RETURN_IF_ERROR(root->MakeParent());
  return root;
}

Cgroup::~Cgroup() {
  for (const std::string& folder : DistinctFolders()) LogIfError(Remove(folder), "clean up");
}

absl::StatusOr<std::unique_ptr<Cgroup>> Cgroup::CreateChild(const std::string& name,
                                                            const ResourceLimits& limits) const {
  auto child = std::make_unique<Cgroup>(
      version_,
      Folders{folders_.memory + "/" + name, folders_.cpu + "/" + name, folders_.pids + "/" + name});
  RETURN_IF_ERROR(child->Make());
  RETURN_IF_ERROR(child->Limit(limits));
  return child;
}

absl::Status Cgroup::MakeParent() const {
  if (version_ == 1) return absl::OkStatus();  // Linux 5.11 made its memory limits hierarchical.
  return Set(folders_.memory, "cgroup.subtree_control", kControllers);
}

absl::StatusOr<std::vector<UniqueFd>> Cgroup::OpenForJoining() const {
  // Moving one thread, through "tasks", spares the kernel a host-wide lock.
  const char* file = version_ == 1 ? "/tasks" : "/cgroup.procs";
  std::vector<UniqueFd> fds;
  for (const std::string& folder : DistinctFolders()) {
    ASSIGN_OR_RETURN(fds.emplace_back(), Open(folder + file, O_WRONLY));
  }
  return fds;
}

absl::Status Cgroup::SetBackground(bool background) const {
  // The minimum weight for the background, and the kernel's default otherwise.
  if (version_ == 1) return Set(folders_.cpu, "cpu.shares", background ? 2 : 1024);
  return Set(folders_.cpu, "cpu.weight", background ? 1 : 100);
}

uint64_t Cgroup::MemoryBytes() const {
  return Get(folders_.memory, "memory.stat", version_ == 1 ? "total_rss " : "anon ") +
         Get(folders_.memory, "memory.stat", version_ == 1 ? "total_shmem " : "shmem ");
}

bool Cgroup::RanOutOfMemory() const {
  const char* file = version_ == 1 ? "memory.oom_control" : "memory.events";
  return Get(folders_.memory, file, "oom_kill ") > 0;
}

bool Cgroup::Enforces(const ResourceLimits& limits) const {
  const bool v1 = version_ == 1;
  const std::string cpu =
      ReadFile(folders_.cpu + (v1 ? "/cpu.cfs_quota_us" : "/cpu.max"), 1 * kKiB).value_or("");
  return Get(folders_.memory, v1 ? "memory.limit_in_bytes" : "memory.max") == limits.memory_bytes &&
         !MaySwap(limits.memory_bytes) && Get(folders_.pids, "pids.max") == limits.pids &&
         absl::StartsWith(cpu, absl::StrCat(limits.CpuQuotaUs(), v1 ? "\n" : " "));
}

// The files exist only where the kernel accounts for swap.
bool Cgroup::MaySwap(uint64_t memory_bytes) const {
  if (version_ == 1) return Get(folders_.memory, "memory.memsw.limit_in_bytes") > memory_bytes;
  return ReadFile(folders_.memory + "/memory.swap.max", 1 * kKiB).value_or("0\n") != "0\n";
}

std::set<std::string> Cgroup::DistinctFolders() const {
  return {folders_.memory, folders_.cpu, folders_.pids};
}

absl::Status Cgroup::Make() const {
  for (const std::string& folder : DistinctFolders()) {
    const std::string operation = "make the cgroup " + folder;
    RETURN_IF_ERROR(Sys(mkdir(folder.c_str(), 0700), operation));
  }
  return absl::OkStatus();
}

absl::Status Cgroup::Limit(const ResourceLimits& limits) const {
  // The swap files exist only where the kernel accounts for swap.
  const auto unless_absent = [](const absl::Status& status) {
    return absl::IsNotFound(status) ? absl::OkStatus() : status;
  };
  const uint64_t quota_us = limits.CpuQuotaUs();
  RETURN_IF_ERROR(Set(folders_.pids, "pids.max", limits.pids));
  if (version_ == 2) {
    RETURN_IF_ERROR(Set(folders_.memory, "memory.max", limits.memory_bytes));
    RETURN_IF_ERROR(unless_absent(Set(folders_.memory, "memory.swap.max", 0)));
    const std::string quota = quota_us == 0 ? "max" : absl::StrCat(quota_us);
    return Set(folders_.cpu, "cpu.max", absl::StrCat(quota, " ", kCpuPeriodUs));
  }
  // The limit with swap may never be below the one without, so the order of the writes depends on
  // whether the limit is being raised or lowered.
  const char* with_swap = "memory.memsw.limit_in_bytes";
  if (limits.memory_bytes > Get(folders_.memory, with_swap)) {
    RETURN_IF_ERROR(unless_absent(Set(folders_.memory, with_swap, limits.memory_bytes)));
  }
  RETURN_IF_ERROR(Set(folders_.memory, "memory.limit_in_bytes", limits.memory_bytes));
  RETURN_IF_ERROR(unless_absent(Set(folders_.memory, with_swap, limits.memory_bytes)));
  RETURN_IF_ERROR(Set(folders_.memory, "memory.swappiness", 0));
  if (quota_us == 0) return Set(folders_.cpu, "cpu.cfs_quota_us", -1);
  RETURN_IF_ERROR(Set(folders_.cpu, "cpu.cfs_period_us", kCpuPeriodUs));
  return Set(folders_.cpu, "cpu.cfs_quota_us", WithinAncestors(quota_us, folders_.cpu));
}

}  // namespace sandy

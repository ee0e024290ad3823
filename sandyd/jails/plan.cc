#include "sandyd/jails/plan.h"

#include "lib/base/file.h"
#include "lib/base/limits.h"

namespace sandy {

std::map<std::string, std::string> HostResolverFiles() {
  // Only the two sources that are built into the C library: the jail has no NSS modules.
  std::map<std::string, std::string> files = {{"nsswitch.conf", "hosts: files dns\n"}};
  for (const std::string name : {"resolv.conf", "hosts"}) {
    files[name] = ReadFile("/etc/" + name, 4 * kMiB).value_or("");
  }
  return files;
}

JailPlan::JailPlan(jail::JailSpec::Profile profile, const std::vector<std::string>& argv,
                   const std::vector<std::string>& env) {
  spec_.set_profile(profile);
  spec_.mutable_argv()->Assign(argv.begin(), argv.end());
  spec_.mutable_env()->Assign(env.begin(), env.end());
  spec_.add_program_fd(0);  // Jailer fills in stdin.
}

void JailPlan::AddFile(const std::string& path, const std::string& content) {
  jail::File& file = *spec_.add_files();
  file.set_path(path);
  file.set_content(content);
}

absl::Status JailPlan::Bind(const std::string& host_path, const std::string& path,
                            jail::Mount::Kind kind) {
  ASSIGN_OR_RETURN(UniqueFd source, Open(host_path, O_PATH));
  jail::Mount& mount = *spec_.add_mounts();
  mount.set_kind(kind);
  mount.set_target(path);
  mount.set_source_fd(Hold(std::move(source)));
  if (kind == jail::Mount::WRITABLE) spec_.add_writable_paths(path);
  return absl::OkStatus();
}

void JailPlan::AddTmpfs(const std::string& path, uint64_t size_bytes) {
  jail::Mount& mount = *spec_.add_mounts();
  mount.set_kind(jail::Mount::TMPFS);
  mount.set_target(path);
  mount.set_size_bytes(size_bytes);
  spec_.add_writable_paths(path);
}

absl::Status JailPlan::AddProcAndDevices() {
  jail::Mount& proc = *spec_.add_mounts();
  proc.set_kind(jail::Mount::PROC);
  proc.set_target("proc");
  for (const std::string device : {"dev/null", "dev/zero", "dev/random", "dev/urandom"}) {
    RETURN_IF_ERROR(Bind("/" + device, device, jail::Mount::DEVICE));
  }
  return absl::OkStatus();
}

void JailPlan::AddHostResolver() {
  for (const auto& [name, content] : HostResolverFiles()) AddFile("etc/" + name, content);
}

uint32_t JailPlan::Hold(UniqueFd fd) {
  fds_.push_back(std::move(fd));
  return fds_.size() - 1;
}

std::vector<int> JailPlan::RawFds() const { return sandy::RawFds(fds_); }

}  // namespace sandy

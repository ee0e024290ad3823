#pragma once

#include <map>
#include <string>
#include <vector>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "sandy/internal/jail.pb.h"

namespace sandy {

// What a jail needs in its /etc to resolve names as the host does now, by file name.
std::map<std::string, std::string> HostResolverFiles();

// A JailSpec under construction, with the descriptors that it refers to. Host paths given here are
// the daemon's own, never a user's. Paths in the jail are relative to its root.
class JailPlan {
 public:
  JailPlan(jail::JailSpec::Profile profile, const std::vector<std::string>& argv,
           const std::vector<std::string>& env);

  void AddFile(const std::string& path, const std::string& content);
  absl::Status Bind(const std::string& host_path, const std::string& path,
                    jail::Mount::Kind kind = jail::Mount::READ_ONLY);
  void AddTmpfs(const std::string& path, uint64_t size_bytes);

  // /proc, and the harmless devices.
  absl::Status AddProcAndDevices();

  // Copies of the host's resolver settings, for a jail on the host's network.
  void AddHostResolver();

  // Adds the program's next descriptor. Numbering starts after stdin, which Jailer sets to an empty
  // pipe.
  void PassFd(UniqueFd fd) { spec_.add_program_fd(Hold(std::move(fd))); }

  // Keeps `fd` to send with the spec, and gives its index.
  uint32_t Hold(UniqueFd fd);

  // Notes a secret that the jail is given, so that it can be kept out of what the jail prints.
  void AddSecret(std::string secret) { secrets_.push_back(std::move(secret)); }
  const std::vector<std::string>& secrets() const { return secrets_; }

  jail::JailSpec& spec() { return spec_; }
  std::vector<int> RawFds() const;

 private:
  jail::JailSpec spec_;
  std::vector<UniqueFd> fds_;
  std::vector<std::string> secrets_;
};

}  // namespace sandy

// The interface between runs and the technologies that confine them.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "lib/base/channel.h"
#include "lib/base/limits.h"
#include "policy/caller.h"
#include "sandy/internal/guest.pb.h"
#include "sandy/v1/sandy.pb.h"
#include "sandyd/backends/waiting.h"
#include "sandyd/image/image.h"
#include "sandyd/installation.h"
#include "sandyd/jails/user_cgroups.h"

namespace sandy {

// A host folder, and the user with whose rights it is to be opened.
struct UserFolder {
  v1::OutputFolder folder;
  policy::Caller owner;
  bool is_copy = false;                   // The folder is sandyd's copy of the user's own.
  std::optional<guest::OutputSize> size;  // The size after the last run, if known.
};

// A user's folder that a hosted server may see.
struct SharedFolder {
  std::string target;  // Relative to the sandbox's root.
  UserFolder source;
  bool writable;
};

// The size of a sandbox's home folder, and by default of its /tmp.
inline constexpr uint64_t kScratchBytes = 256 * kMiB;

// Everything needed to prepare a sandbox. It holds no secret, and for a script it holds no user
// data.
struct SandboxSpec {
  std::shared_ptr<const Image> image;
  ResourceLimits limits;
  uint64_t max_output_bytes;
  guest::Launch launch;
  FileSet files;                          // Besides the image and the guest programs.
  std::set<std::string> local_addresses;  // IPv4 addresses that lead to its listeners.
  std::optional<QuotaOwner> quota_owner;

  // A hosted server's sealed package folder, mounted at guest::kServer, or null. The sandbox keeps
  // this reference until it ends.
  std::shared_ptr<const std::string> package;
  bool host_programs = false;        // Mount the host's /usr read-only.
  std::vector<SharedFolder> shared;  // Mounted by Claim. None is inside another.
  // If set, mount these folders of the host, read-only.
  std::optional<std::vector<std::string>> tool_prefixes;
  bool has_runner = false;  // Mount sandy-runner and the `sandy` command, and no Node program.
  uint64_t tmp_bytes = kScratchBytes;
};

struct SandboxExit {
  int exit_code;  // Or 128 plus a signal.
  bool out_of_memory;
  // Set if the writable folders exceeded their limit. The value is the path that could not be
  // measured, if any.
  std::optional<std::string> output_full;
};

// A sandbox whose isolation has been checked from inside, with its program started and waiting. It
// can be claimed once. The destructor kills everything in it. Not thread-safe.
class Sandbox {
 public:
  virtual ~Sandbox() = default;

  // Its uid and gid on the host.
  virtual uid_t uid() const = 0;

  // The sandbox's only network exits, in the order of the spec's listeners.
  virtual std::vector<UniqueFd> TakeListeners() = 0;

  // Mounts `scripts`, and `output` unless it is null. Must be called before any user code runs.
  virtual absl::Status Claim(const FileSet& scripts, const UserFolder* output) = 0;

  // The channel to the program that sandy-init started.
  virtual const Channel& program() const = 0;

  // Non-blocking. What was written stays readable after the sandbox has ended.
  virtual int stdout_fd() const = 0;
  virtual int stderr_fd() const = 0;

  // Readable once the sandbox has ended.
  virtual int exit_fd() const = 0;

  virtual uint64_t MemoryBytes() const = 0;

  // A background sandbox yields the CPU to every foreground one.
  virtual absl::Status SetBackground(bool background) = 0;

  // Has sandy-init, which the script cannot touch, hash a file of the output folder.
  virtual absl::StatusOr<guest::Digest> DigestOutput(const std::string& path,
                                                     const KeepWaiting& keep_waiting) = 0;

  // A quicker End, for a program that has said it is done. On success every process has been sent
  // SIGKILL and the output folder is within its limit; the kernel may still be tearing them down.
  // Returns whether the kernel killed any of them earlier, for lack of memory.
  virtual absl::StatusOr<bool> Halt(const KeepWaiting& keep_waiting) = 0;

  // Kills whatever still runs, and returns when no process is left. Call once.
  virtual absl::StatusOr<SandboxExit> End() = 0;

  // After Halt or End: the output folder's size, if known, so the next run need not measure it.
  virtual std::optional<guest::OutputSize> OutputSize() const = 0;
};

// One way of building sandboxes: native, Docker or microVM. Thread-safe.
class Backend {
 public:
  virtual ~Backend() = default;

  // Describes what it builds sandboxes with on this host, or fails with the reason that it cannot.
  virtual absl::StatusOr<std::string> Describe() = 0;

  // Creates whatever it needs from the image, unless that exists. The first call can take a minute.
  virtual absl::Status Provision(const Image& /*image*/) { return absl::OkStatus(); }

  // Removes what Provision created for images other than `kept`, which may be null.
  virtual absl::Status Sweep(const Image* /*kept*/) { return absl::OkStatus(); }

  // UNAVAILABLE if the boundary cannot be built, or fails its check. There is no fallback.
  absl::StatusOr<std::unique_ptr<Sandbox>> Prepare(const SandboxSpec& spec) {
    const absl::Status provided = Provision(*spec.image);
    absl::StatusOr<std::unique_ptr<Sandbox>> sandbox = provided.ok() ? Build(spec) : provided;
    RETURN_IF_ERROR(WithCode(absl::StatusCode::kUnavailable, sandbox.status()));
    return sandbox;
  }

 private:
  virtual absl::StatusOr<std::unique_ptr<Sandbox>> Build(const SandboxSpec& spec) = 0;
};

}  // namespace sandy

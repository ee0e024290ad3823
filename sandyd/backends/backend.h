// The seam between runs and the technologies that confine them.
#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "lib/base/channel.h"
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
  bool is_copy = false;                   // It is the copy that sandyd keeps for that user.
  std::optional<guest::OutputSize> size;  // As the last run in it left it, if that is known.
};

// A user's folder that a hosted server may see.
struct SharedFolder {
  std::string target;  // Relative to the sandbox's root.
  UserFolder source;
  bool writable;
};

// All that is needed to prepare a sandbox. It holds no secret, and for a script nothing of a
// user's.
struct SandboxSpec {
  std::shared_ptr<const Image> image;
  ResourceLimits limits;
  uint64_t max_output_bytes;
  guest::Launch launch;
  FileSet files;                          // Besides the image and the guest programs.
  std::set<std::string> local_addresses;  // IPv4 addresses that lead to its listeners.
  std::optional<QuotaOwner> quota_owner;

  // For a hosted server.
  // A sealed host folder, to be seen at guest::kServer, or null. The sandbox holds it to its end.
  std::shared_ptr<const std::string> package;
  bool host_programs = false;        // The host's /usr is there, read-only.
  std::vector<SharedFolder> shared;  // Attached at the claim. None lies in another.
};

struct SandboxExit {
  int exit_code;  // Or 128 plus a signal.
  bool out_of_memory;
  // Set if the writable folders passed their limit. It has the path that could not be measured, if
  // any.
  std::optional<std::string> output_full;
};

// A boundary that has been checked from inside, with its program started and waiting. It is claimed
// once. The destructor ends everything in it. For one thread at a time.
class Sandbox {
 public:
  virtual ~Sandbox() = default;

  // The sandbox's only ways out, in the order of the spec's listeners.
  virtual std::vector<UniqueFd> TakeListeners() = 0;

  // Puts `scripts` in place, and mounts `output` unless it is null. Comes before any user code.
  virtual absl::Status Claim(const FileSet& scripts, const UserFolder* output) = 0;

  // The line to the Node program.
  virtual const Channel& program() const = 0;

  // Non-blocking. What was written stays readable after the sandbox has ended.
  virtual int stdout_fd() const = 0;
  virtual int stderr_fd() const = 0;

  // Readable once the sandbox has ended.
  virtual int exit_fd() const = 0;

  virtual uint64_t MemoryBytes() const = 0;

  // In the background it yields the CPU to every sandbox that is not.
  virtual absl::Status SetBackground(bool background) = 0;

  // Has sandy-init, which the script cannot touch, hash a file of the output folder.
  virtual absl::StatusOr<guest::Digest> DigestOutput(const std::string& path,
                                                     const KeepWaiting& keep_waiting) = 0;

  // A quicker End, for a program that has said it is done. On success every process has been sent
  // SIGKILL and the output folder is within its limit; the kernel may still be tearing them down.
  virtual absl::Status Halt(const KeepWaiting& keep_waiting) = 0;

  // Kills whatever still runs, and returns when no process is left. Call once.
  virtual absl::StatusOr<SandboxExit> End() = 0;

  // After Halt or End: what can spare the next run a count of the output folder.
  virtual std::optional<guest::OutputSize> OutputSize() const = 0;
};

// Thread-safe.
class Backend {
 public:
  virtual ~Backend() = default;

  // What it builds sandboxes from on this host, or why it cannot.
  virtual absl::StatusOr<std::string> Describe() = 0;

  // Makes whatever it needs from the image, unless that is there. The first time can take a minute.
  virtual absl::Status Provision(const Image& /*image*/) { return absl::OkStatus(); }

  // Removes what it made elsewhere from images other than `kept`, which may be null.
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

#include "sandyd/runtimes/typescript.h"

#include <algorithm>
#include <bit>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/limits.h"
#include "lib/base/sandbox_layout.h"
#include "sandyd/jails/libraries.h"

namespace sandy {

guest::Launch LaunchNode(const std::vector<std::string>& args,
                         const std::vector<std::string>& env) {
  guest::Launch launch;
  launch.add_argv(guest::Inside(guest::kNode));
  // Collecting garbage all at once takes less CPU time and memory than doing so in steps, and no
  // script needs short pauses.
  launch.add_argv("--no-incremental-marking");
  // The snapshot has Node's own modules compiled. guest/builder/describe.ts makes it.
  launch.add_argv("--snapshot-blob=/node_modules/.sandy/startup.blob");
  launch.mutable_argv()->Add(args.begin(), args.end());
  launch.add_env(kLibraryPathEnv);
  launch.add_env("HOME=" + guest::Inside(guest::kHome));
  launch.mutable_env()->Add(env.begin(), env.end());
  return launch;
}

absl::Status TypeScriptRuntime::Equip(const ToolPrefixes& /*prefixes*/, SandboxSpec& spec) const {
  // An SDK loads much faster if it fits in V8's young generation, which takes twice this size.
  const uint64_t memory_mb = spec.limits.memory_bytes / kMiB;
  const uint64_t semi_space_mb = std::min<uint64_t>(32, std::bit_floor(memory_mb / 16));
  // Node's permission model is not the boundary. It turns attempts to start processes, workers and
  // addons into clear errors.
  spec.launch.MergeFrom(
      LaunchNode({"--permission", "--allow-fs-read=*", "--allow-fs-write=*",
                  absl::StrCat("--min-semi-space-size=", semi_space_mb),
                  absl::StrCat("--max-old-space-size=", memory_mb), "/sandy/node/runner.js"},
                 {kOneMallocArenaEnv}));
  return absl::OkStatus();
}

// V8 can run out of heap before the cgroup's limit is reached, and reports that only on stderr.
bool TypeScriptRuntime::ReportsOutOfMemory(absl::string_view stderr_part) const {
  return absl::StrContains(stderr_part, "JavaScript heap out of memory");
}

}  // namespace sandy

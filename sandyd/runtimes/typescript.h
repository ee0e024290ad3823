#pragma once

#include "sandyd/runtimes/runtime.h"

namespace sandy {

// Runs TypeScript on the image's Node. Its sandbox has nothing of the host's.
class TypeScriptRuntime final : public Runtime {
 public:
  v1::Language language() const override { return v1::TYPESCRIPT; }
  absl::Status CheckSnippet(const v1::Snippet& /*snippet*/) const override {
    return absl::OkStatus();
  }
  absl::Duration DefaultSnippetTimeout() const override { return absl::Seconds(30); }
  bool IsTypeChecked() const override { return true; }
  absl::Status Equip(const ToolPrefixes& prefixes, SandboxSpec& spec) const override;
  bool ReportsOutOfMemory(absl::string_view stderr_part) const override;
};

// Has Node's threads share one malloc arena, which saves 4 MB in a process that waits.
inline constexpr char kOneMallocArenaEnv[] = "MALLOC_ARENA_MAX=1";

// The command that starts the image's Node with these arguments and variables.
guest::Launch LaunchNode(const std::vector<std::string>& args, const std::vector<std::string>& env);

}  // namespace sandy

// The languages whose interpreters come from the host. Their sandboxes have the host's /usr and the
// policy's tools.prefixes, read-only, and start sandy-runner, which starts the interpreter.
#pragma once

#include "sandyd/runtimes/runtime.h"

namespace sandy {

class HostRuntime : public Runtime {
 public:
  absl::Status Equip(const ToolPrefixes& prefixes, SandboxSpec& spec) const final;
  std::vector<v1::HostTool> FindTools(const ToolPrefixes& prefixes) const final;
};

class ShellRuntime final : public HostRuntime {
 public:
  v1::Language language() const override { return v1::SHELL; }
  absl::Status CheckSnippet(const v1::Snippet& snippet) const override;
};

class PythonRuntime final : public HostRuntime {
 public:
  v1::Language language() const override { return v1::PYTHON; }
  absl::Status CheckSnippet(const v1::Snippet& snippet) const override;
};

}  // namespace sandy

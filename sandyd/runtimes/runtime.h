// How the code of one language is prepared, checked and started. The pool, the run and the gateway
// use this interface, and do not know which language they serve.
#pragma once

#include <string>
#include <vector>

#include <absl/strings/string_view.h>
#include <absl/time/time.h>

#include "sandy/v1/policy.pb.h"
#include "sandy/v1/sandy.pb.h"
#include "sandyd/backends/backend.h"

namespace sandy {

// The policy's tools.prefixes.
using ToolPrefixes = std::vector<std::string>;

// Each has one constant instance, so two can be compared by address.
class Runtime {
 public:
  static const Runtime& For(v1::Language language);

  virtual ~Runtime() = default;

  virtual v1::Language language() const = 0;

  // Fails if this language cannot run code that is given in this way.
  virtual absl::Status CheckSnippet(const v1::Snippet& snippet) const = 0;

  // The timeout of a snippet that asks for none, unless the grant's is shorter.
  virtual absl::Duration DefaultSnippetTimeout() const { return absl::InfiniteDuration(); }

  // Whether a script must pass the user's type checker before it runs.
  virtual bool IsTypeChecked() const { return false; }

  // Adds the program to start, its variables and the files that it needs to a sandbox's spec. That
  // program must speak the runner's side of proto/sandy/internal/guest.proto. UNAVAILABLE if those
  // files are not safe to use.
  virtual absl::Status Equip(const ToolPrefixes& prefixes, SandboxSpec& spec) const = 0;

  // The well-known programs of the host that code can start, for the run's record.
  virtual std::vector<v1::HostTool> FindTools(const ToolPrefixes& /*prefixes*/) const { return {}; }

  // Whether this part of stderr says that the interpreter has run out of memory by its own limit.
  virtual bool ReportsOutOfMemory(absl::string_view /*stderr_part*/) const { return false; }
};

}  // namespace sandy

// What a grant allows third-party MCP servers. Each refusal gives the line that would allow it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/status/statusor.h>

#include "policy/decision.h"
#include "sandy/v1/policy.pb.h"

namespace sandy::policy {

// The program that stands for Sandy's own Node.
inline constexpr const char* kOwnNode = "node";

// "/" and then names that are not empty, "." or "..", and are printable.
bool IsAbsoluteFolder(absl::string_view path);

// Whether `path` is `folder`, or lies beneath it. Both are plain and absolute.
bool IsWithin(absl::string_view path, absl::string_view folder);

// `spec` is "name@1.2.3" or "pypi:name@1.2.3".
Decision DecideServerPackage(const v1::Grant& grant, const std::string& spec);
// `program` is kOwnNode, or a plain absolute path.
Decision DecideProgram(const v1::Grant& grant, const std::string& program);
Decision DecideTool(const v1::Grant& grant, const std::string& tool);

// Whether a server may have placeholders. `origin` is its package or its program, as above.
Decision DecideAwsReader(const v1::Grant& grant, const std::string& origin);
Decision DecideKubernetesReader(const v1::Grant& grant, const std::string& origin);

// The same rules without anything that goes beyond READ_ONLY. A server's request must pass both
// forms.
v1::AwsGrant ReadOnlyForm(v1::AwsGrant aws);
v1::KubernetesGrant ReadOnlyForm(v1::KubernetesGrant rule);

// Clears the fields that the functions here and a server's plan decide by.
void ClearServersAndTools(v1::McpGrant& mcp);

enum class FolderAccess { kNone, kReadOnly, kWritable };
FolderAccess DecideFolder(const v1::Grant& grant, const std::string& path);

// A host that a user's config names.
struct ConfigHost {
  // "HOST:PORT", or "HOST" for both 443 and 80. HOST may start with "*.".
  static absl::StatusOr<ConfigHost> Parse(absl::string_view text);

  std::vector<uint32_t> Ports() const;
  bool Covers(absl::string_view host, uint32_t at_port) const;

  std::string pattern;
  std::optional<uint32_t> port;
};

// The intersection of `rule` and `host`, or nothing if they do not overlap.
std::optional<v1::EgressGrant> Narrow(const v1::EgressGrant& rule, const ConfigHost& host);

}  // namespace sandy::policy

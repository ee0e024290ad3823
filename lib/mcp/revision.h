// The revisions of the Model Context Protocol, and what each allows.
#pragma once

#include <array>
#include <optional>

#include <absl/strings/string_view.h>

namespace sandy::mcp {

enum class Revision { k20241105, k20250326, k20250618, k20251125, k20260728 };

// In the order of the enum.
inline constexpr std::array kRevisionNames = {"2024-11-05", "2025-03-26", "2025-06-18",
                                              "2025-11-25", "2026-07-28"};

inline constexpr Revision kNewestWithHandshake = Revision::k20251125;

// Where a stateless message has what `initialize` would have said, in its `_meta`.
inline constexpr const char* kRevisionKey = "io.modelcontextprotocol/protocolVersion";
inline constexpr const char* kCapabilitiesKey = "io.modelcontextprotocol/clientCapabilities";
inline constexpr const char* kClientInfoKey = "io.modelcontextprotocol/clientInfo";
inline constexpr const char* kServerInfoKey = "io.modelcontextprotocol/serverInfo";

inline const char* Name(Revision revision) { return kRevisionNames[static_cast<size_t>(revision)]; }

inline std::optional<Revision> ParseRevision(absl::string_view name) {
  for (size_t i = 0; i < kRevisionNames.size(); ++i) {
    if (name == kRevisionNames[i]) return static_cast<Revision>(i);
  }
  return std::nullopt;
}

inline bool HasBatches(Revision revision) { return revision == Revision::k20250326; }
inline bool HasAnnotations(Revision revision) { return revision >= Revision::k20250326; }
inline bool HasProgressMessages(Revision revision) { return revision >= Revision::k20250326; }
inline bool HasStructuredContent(Revision revision) { return revision >= Revision::k20250618; }
inline bool HasTitles(Revision revision) { return revision >= Revision::k20250618; }
// An error that belongs to no request has no id, where JSON-RPC gives it a null one.
inline bool OmitsUnknownIds(Revision revision) { return revision >= Revision::k20251125; }
// Later, an unknown resource is an invalid parameter like any other.
inline bool HasResourceNotFound(Revision revision) { return revision < Revision::k20260728; }
// There is no handshake: each request carries its revision.
inline bool IsStateless(Revision revision) { return revision >= Revision::k20260728; }

}  // namespace sandy::mcp

// The guides that agents read, built into the program from the files of this folder.
#pragma once

#include <span>

#include "lib/base/status.h"

namespace sandy::guides {

inline constexpr char kScheme[] = "sandy://";
inline constexpr char kMcpSkill[] = "sandy://skills/mcp/SKILL.md";
inline constexpr char kCliSkill[] = "sandy://skills/cli/SKILL.md";

struct Guide {
  const char* uri;
  const char* description;
  const char* text;
};

std::span<const Guide> All();

// The scheme may be left out. NOT_FOUND names the URIs that come nearest.
absl::StatusOr<Guide> Find(absl::string_view uri);

const char* MimeType(const Guide& guide);

}  // namespace sandy::guides

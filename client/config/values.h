// The kinds of value that both files hold: hosts, URLs, paths and references.
#pragma once

#include <string>
#include <vector>

#include "client/config/document.h"

namespace sandy::config {

inline constexpr size_t kMaxListItems = 1000;

// Parses "host" or "host:port" into lower case. The host may start with "*.", or be an address.
// Errors from this and HostOfUrl are INVALID_ARGUMENT, and start with "must".
absl::StatusOr<std::string> ParseHost(absl::string_view text);

// The "host:port" of an http or https URL.
absl::StatusOr<std::string> HostOfUrl(absl::string_view url);

// Whether `allowed` permits every destination that `host` does. A host with no port stands for
// ports 443 and 80.
bool CoversHost(const std::vector<std::string>& allowed, const std::string& host);

// Whether `path` is one of `allowed`, or beneath one.
bool CoversPath(const std::vector<std::string>& allowed, const std::string& path);

// A name that a "${NAME}" can hold.
bool IsReferenceName(absl::string_view name);

// Each drops repeats. Paths are absolute, and lose any "." and spare slash.
std::vector<std::string> ReadHosts(const Field& list);
std::vector<std::string> ReadPaths(const Field& list);

// The NAME of a "${NAME}", or empty if the field is absent. A fault never quotes the value.
std::string ReadReference(const Field& field);

// A name that an environment can hold.
bool IsVariableName(absl::string_view name);

// Refuses each of `keys` that `entry` has.
void Forbid(const Field& entry, Field::Names keys, absl::string_view why);

// Refuses a "${NAME}" in a field that is not expanded, where it would be used literally.
void RefuseReference(const Field& field, absl::string_view remedy);

void AddOnce(std::vector<std::string>& list, std::string item);
bool Contains(const std::vector<std::string>& list, absl::string_view item);

}  // namespace sandy::config

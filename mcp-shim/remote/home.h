// A remote user's files, which lie on Sandy's host. All of them are beneath the shim's working
// directory, and no path here leads out of it.
#pragma once

#include <cstdint>
#include <string>

#include "client/rpc/daemon.h"
#include "lib/base/fd.h"
#include "sandy/internal/shim.pb.h"

namespace sandy::shim {

// The newest sessions and their reports. With a `session`, only that one, and its files.
absl::StatusOr<Work> FindWork(const client::Daemon& daemon, const std::string& session);

// `path` is relative to the session's folder, or is absolute as the tools give it: "/home/...".
absl::StatusOr<UniqueFd> OpenInHome(const client::Daemon& daemon, const std::string& session,
                                    const std::string& path);
// Removes a file, or a folder with all that it holds.
absl::Status RemoveFromHome(const client::Daemon& daemon, const std::string& session,
                            const std::string& path);

// These take a Report's `path`. A file that a script could have written is not a report.
absl::StatusOr<UniqueFd> OpenReport(const std::string& path);
// The file has no name, so it is gone once it is closed.
absl::StatusOr<UniqueFd> ExportBundle(const client::Daemon& daemon, const std::string& path);

// The Report `path` of a file that a tool names.
std::string RelativeToHome(absl::string_view path);

// It is shorter than `most` only at the end of the file.
absl::StatusOr<std::string> ReadPiece(int file, uint64_t offset, size_t most);

}  // namespace sandy::shim

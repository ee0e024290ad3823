// The file that `image export` writes: a header that announces the image, and then sandyd's archive
// as it is. The header is a frame that zstd skips, so `tar --zstd` can list the file.
#pragma once

#include <cstdint>
#include <string>

#include "client/rpc/daemon.h"

namespace sandy::ctl {

struct ExportedImage {
  v1::Image image;
  uint64_t bytes = 0;  // Of the file.
};

// A `path` of "-" is stdout.
absl::StatusOr<ExportedImage> WriteImageFile(const client::Daemon& daemon, const std::string& path);

// A `path` of "-" is stdin. Unless `id` is empty, the image must have it.
absl::StatusOr<v1::Image> ImportImageFile(const client::Daemon& daemon, const std::string& path,
                                          const std::string& id);

}  // namespace sandy::ctl

#pragma once

#include "lib/base/status.h"
#include "sandy/internal/jail.pb.h"

namespace sandy::spawn {

// Negative, with errno set, if this process cannot use it.
long LandlockVersion();

// Lets the process write only beneath the spec's writable paths, and make only files and folders
// there. This duplicates what the mount flags and seccomp already enforce, so a kernel with no
// Landlock is no error; any other failure is.
absl::Status RestrictFiles(const jail::JailSpec& spec);

}  // namespace sandy::spawn

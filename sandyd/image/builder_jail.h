// The jail in which npm runs, for the image and for servers' packages.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <absl/time/time.h>

#include "sandy/v1/policy.pb.h"
#include "sandyd/installation.h"
#include "sandyd/jails/jail.h"

namespace sandy {

using Progress = std::function<void(const std::string& line)>;

// Creates a folder that `builder` owns. Its parent must be accessible only to root.
absl::Status MakeWorkFolder(const std::string& path, uid_t builder);

// A jail with the image root `root`, and `work` writable at /build. `command` is a program of
// guest/builder and its arguments. A program that downloads is given the policy's `network`, and
// gets the host's network and npm's settings. With null it gets none of these.
absl::StatusOr<JailPlan> PlanBuilder(const Installation& installation, const std::string& root,
                                     const std::string& work, std::vector<std::string> command,
                                     const v1::NetworkSettings* network);

// Runs the builder, whose jail is gone on return. An error quotes its last lines of output, in
// which, as in `progress`, the plan's secrets are hidden. CANCELLED once `goes_on` returns false.
absl::Status RunBuilder(Jailer& jailer, const std::optional<QuotaOwner>& quota_owner,
                        UidPool::Lease uid, JailPlan plan, absl::Duration most,
                        const Progress& progress, const std::function<bool()>& goes_on);

}  // namespace sandy

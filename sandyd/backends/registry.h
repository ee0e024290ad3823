#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include <absl/synchronization/mutex.h>

#include "sandy/v1/policy.pb.h"
#include "sandyd/backends/backend.h"
#include "sandyd/jails/jail.h"

namespace sandy {

// Holds the native back end, and any other that a grant names. An engine that no grant uses is
// never contacted.
class Backends {
 public:
  // Also has each back end clean up what an earlier daemon left.
  Backends(const Installation& installation, Jailer& jailer, const v1::Policy& policy,
           const std::string& state_folder);

  // Enables the back ends that a reloaded policy's grants name. They use the settings of the policy
  // that the daemon started with.
  void EnableGranted(const v1::Policy& policy);

  // UNAVAILABLE, with the reason, if this one cannot be used here.
  absl::StatusOr<Backend*> Get(v1::Backend kind) const;

  // For the type checker and the searcher, which run no script.
  Backend* native() const { return Enabled().at(v1::NATIVE); }

  // Prepares each usable back end for `image`, unless it is null, and removes what older images
  // left. A back end that fails is tried again by its first run.
  void Provision(const Image* image, const std::function<void(const std::string&)>& report) const;

 private:
  std::map<v1::Backend, Backend*> Enabled() const;

  const std::function<std::unique_ptr<Backend>(v1::Backend)> make_;
  mutable absl::Mutex mutex_;
  // None is ever removed.
  std::map<v1::Backend, std::unique_ptr<Backend>> backends_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace sandy

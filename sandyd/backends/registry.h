#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "sandy/v1/policy.pb.h"
#include "sandyd/backends/backend.h"
#include "sandyd/jails/jail.h"

namespace sandy {

// The native back end, and the others that some grant names. No engine is contacted for nothing.
class Backends {
 public:
  // Also has each reclaim what an earlier daemon left.
  Backends(const Installation& installation, Jailer& jailer, const v1::Policy& policy,
           const std::string& state_folder);

  // Adds those that a later policy's grants name. They take the settings of the first policy.
  void EnableGranted(const v1::Policy& policy);

  // UNAVAILABLE, with the reason, if this one cannot be used here.
  absl::StatusOr<Backend*> Get(v1::Backend kind) const;

  // For the type checker and the searcher, which run no script.
  Backend* native() const { return Enabled().at(v1::NATIVE); }

  // Readies each usable one for `image`, or with null for none, and drops what older images left.
  // One that fails is tried again by its first run.
  void Provision(const Image* image, const std::function<void(const std::string&)>& report) const;

 private:
  std::map<v1::Backend, Backend*> Enabled() const;

  const std::function<std::unique_ptr<Backend>(v1::Backend)> make_;
  mutable std::mutex mutex_;
  std::map<v1::Backend, std::unique_ptr<Backend>> backends_;  // None is ever removed.
};

}  // namespace sandy

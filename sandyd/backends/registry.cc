#include "sandyd/backends/registry.h"

#include <algorithm>

#include "lib/base/log.h"
#include "policy/policy.h"
#include "sandyd/backends/docker.h"
#include "sandyd/backends/microvm.h"
#include "sandyd/backends/native.h"

namespace sandy {

Backends::Backends(const Installation& installation, Jailer& jailer, const v1::Policy& policy,
                   const std::string& state_folder) {
  const auto is_granted = [&policy](v1::Backend kind) {
    return std::ranges::any_of(policy.grant(), [kind](const v1::Grant& grant) {
      return std::ranges::count(grant.backends(), kind) > 0;
    });
  };
  backends_[v1::NATIVE] = MakeNativeBackend(installation, jailer);
  if (is_granted(v1::DOCKER)) {
    backends_[v1::DOCKER] = MakeDockerBackend(installation, jailer, policy.docker(), state_folder);
  }
  if (is_granted(v1::MICROVM)) {
    backends_[v1::MICROVM] =
        MakeMicroVmBackend(installation, jailer, policy.microvm(), state_folder + "/microvm");
  }
  for (const auto& [kind, backend] : backends_) LogIfError(backend->Describe().status(), "warning");
}

absl::StatusOr<Backend*> Backends::Get(v1::Backend kind) const {
  const auto found = backends_.find(kind);
  if (found == backends_.end()) {
    return absl::UnavailableError(
        "the " + policy::BackendName(kind) +
        " back end is off, as no grant names it; an operator can add: backends: " +
        v1::Backend_Name(kind));
  }
  RETURN_IF_ERROR(found->second->Describe().status());
  return found->second.get();
}

void Backends::Provision(const Image* image,
                         const std::function<void(const std::string&)>& report) const {
  for (const auto& [kind, backend] : backends_) {
    if (kind == v1::NATIVE) continue;
    absl::Status done = backend->Describe().status();
    if (done.ok() && image != nullptr) {
      report("preparing the " + policy::BackendName(kind) + " back end");
      done = backend->Provision(*image);
    }
    if (done.ok()) done = backend->Sweep(image);
    if (!done.ok()) report("warning: " + Message(done));
  }
}

}  // namespace sandy

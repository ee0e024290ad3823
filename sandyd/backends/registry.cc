#include "sandyd/backends/registry.h"

#include <algorithm>

#include "lib/base/log.h"
#include "policy/policy.h"
#include "sandyd/backends/docker.h"
#include "sandyd/backends/microvm.h"
#include "sandyd/backends/native.h"

namespace sandy {

Backends::Backends(const Installation& installation, Jailer& jailer, const v1::Policy& policy,
                   const std::string& state_folder)
    : make_([&installation, &jailer, docker = policy.docker(), microvm = policy.microvm(),
             state_folder](v1::Backend kind) {
        if (kind == v1::NATIVE) return MakeNativeBackend(installation, jailer);
        if (kind == v1::DOCKER)
          return MakeDockerBackend(installation, jailer, docker, state_folder);
        return MakeMicroVmBackend(installation, jailer, microvm, state_folder + "/microvm");
      }) {
  EnableGranted(policy);
  for (const auto& [kind, backend] : Enabled()) {
    const absl::Status usable = backend->Describe().status();
    if (!usable.ok()) LogAs(Severity::kWarning, usable.message());
  }
}

void Backends::EnableGranted(const v1::Policy& policy) {
  const auto is_granted = [&policy](v1::Backend kind) {
    return std::ranges::any_of(policy.grant(), [kind](const v1::Grant& grant) {
      return std::ranges::count(grant.backends(), kind) > 0;
    });
  };
  const absl::MutexLock lock(&mutex_);
  for (const v1::Backend kind : {v1::NATIVE, v1::DOCKER, v1::MICROVM}) {
    if (backends_.contains(kind) || (kind != v1::NATIVE && !is_granted(kind))) continue;
    backends_[kind] = make_(kind);
  }
}

std::map<v1::Backend, Backend*> Backends::Enabled() const {
  const absl::MutexLock lock(&mutex_);
  std::map<v1::Backend, Backend*> enabled;
  for (const auto& [kind, backend] : backends_) enabled[kind] = backend.get();
  return enabled;
}

absl::StatusOr<Backend*> Backends::Get(v1::Backend kind) const {
  const std::map<v1::Backend, Backend*> enabled = Enabled();
  const auto found = enabled.find(kind);
  if (found == enabled.end()) {
    return absl::UnavailableError(
        "the " + policy::BackendName(kind) +
        " back end is off, as no grant names it; an operator can add: backends: " +
        v1::Backend_Name(kind));
  }
  RETURN_IF_ERROR(found->second->Describe().status());
  return found->second;
}

void Backends::Provision(const Image* image,
                         const std::function<void(const std::string&)>& report) const {
  for (const auto& [kind, backend] : Enabled()) {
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

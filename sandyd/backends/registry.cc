#include "sandyd/backends/registry.h"

#include "policy/policy.h"
#include "sandyd/backends/native.h"

namespace sandy {

Backends::Backends(const Installation& installation, Jailer& jailer) {
  backends_[v1::NATIVE] = MakeNativeBackend(installation, jailer);
}

absl::StatusOr<Backend*> Backends::Get(v1::Backend kind) const {
  const auto found = backends_.find(kind);
  if (found == backends_.end()) {
    return absl::UnavailableError("this release has no " + policy::BackendName(kind) +
                                  " back end, and Sandy never falls back on another");
  }
  RETURN_IF_ERROR(found->second->Describe().status());
  return found->second.get();
}

}  // namespace sandy

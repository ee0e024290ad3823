#pragma once

#include <map>
#include <memory>

#include "sandy/v1/policy.pb.h"
#include "sandyd/backends/backend.h"
#include "sandyd/jails/jail.h"

namespace sandy {

// The back ends that this daemon has.
class Backends {
 public:
  Backends(const Installation& installation, Jailer& jailer);

  // UNAVAILABLE, with the reason, if this one cannot be used here.
  absl::StatusOr<Backend*> Get(v1::Backend kind) const;

 private:
  std::map<v1::Backend, std::unique_ptr<Backend>> backends_;
};

}  // namespace sandy

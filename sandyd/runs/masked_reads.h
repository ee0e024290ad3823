#pragma once

#include <map>
#include <optional>
#include <string>

#include "policy/decision.h"
#include "sandy/internal/gateway.pb.h"
#include "sandyd/audit/record.h"
#include "sandyd/store/masked_objects.h"

namespace sandy {

// A script that reads an S3 object, edits it and uploads it again would replace the object's
// secrets with whatever it made of their masks. This notes which objects a run reads masked, and
// refuses uploads over them for as long as the run's session lasts. Not thread-safe.
class MaskedReads {
 public:
  MaskedReads(MaskedObjects& objects, const audit::Subject& run) : objects_(objects), run_(run) {}

  std::optional<policy::Decision> RefusalOf(const gateway::AwsCall& call) const;

  void Allowed(const gateway::Intent& intent);
  absl::Status Completed(const gateway::Completion& completion);

 private:
  MaskedObjects& objects_;
  const audit::Subject& run_;
  std::map<uint64_t, std::string>
      downloads_;  // The objects being read, by the ids of the requests.
};

}  // namespace sandy

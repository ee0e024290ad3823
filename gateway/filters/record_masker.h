#pragma once

#include <map>
#include <string>

#include "lib/masking/known_secrets.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// Keeps secrets out of what sandyd records of a request. A URL can hold one: a script may have put
// it together from data that it unpacked, and a hosted server from its settings.
class RecordMasker {
 public:
  void Open(const OpenRun& run);
  void Close(const std::string& run_id) { known_.erase(run_id); }

  // See Intent.recorded_path.
  void Mask(Intent& intent);
  void Mask(Completion& completion);

 private:
  std::string Masked(const std::string& run_id, const std::string& text);

  masking::Rules shapes_{masking::Finder::ShapesOnly()};
  std::map<std::string, masking::KnownSecrets> known_;  // By run.
};

}  // namespace sandy::gateway

// Finds the profiles and contexts that a run's code names, so that `aws --profile prod` and
// `kubectl --context prod` work as they are.
#pragma once

#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// The text of a shell or Python run: its command or script, and its arguments. Any other run has
// none.
class Mentions {
 public:
  explicit Mentions(const v1::StartRunRequest& request);
  // In any language, and with every file of the run.
  static Mentions InAllCode(const v1::StartRunRequest& request);

  // Whether the text has `word`, which is in lower case, in any case and even inside another word.
  bool Concern(absl::string_view word) const;

  // Those of `names` that stand in the text as whole words, up to `most`. A chance match is
  // harmless, since code gets only placeholders, and uses one only by naming it.
  std::vector<std::string> Among(const std::vector<std::string>& names, size_t most) const;

 private:
  Mentions() = default;

  std::string text_ = "\n";
};

}  // namespace sandy::client

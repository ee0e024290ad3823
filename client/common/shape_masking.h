// The second layer of masking. The gateway cannot see into data that a script decodes by itself, so
// secrets with a recognizable format (a "shape") are masked again before output reaches a person or
// a model.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include <absl/strings/string_view.h>

#include "sandy/v1/sandy.pb.h"

namespace sandy::client {

// If the text is JSON, it stays JSON.
std::string MaskShapes(absl::string_view text);

// Masks one run's events, given from its start. The result does not depend on where the output's
// chunks are cut, so a replay has the offsets of the live run.
class RunMasker {
 public:
  using Listener = std::function<void(const v1::RunEvent&)>;

  explicit RunMasker(Listener listener);
  ~RunMasker();

  // A word is held until it is complete, or the run has finished.
  void Add(const v1::RunEvent& event);

 private:
  struct State;

  const Listener listener_;
  const std::unique_ptr<State> state_;
};

}  // namespace sandy::client

#pragma once

#include <memory>

#include "sandyd/runs/order.h"
#include "sandyd/runs/run.h"

namespace sandy {

// A check of one script, under way in a sandbox of its own.
class TypeCheck {
 public:
  static absl::StatusOr<TypeCheck> Start(Backend& backend, std::shared_ptr<const Image> image,
                                         const RunOrder& order);

  // CANCELLED if the run is stopped meanwhile. The checker's sandbox is gone on return.
  absl::StatusOr<guest::CheckReply> Await(const Run& run) &&;

 private:
  explicit TypeCheck(std::unique_ptr<Sandbox> sandbox) : sandbox_(std::move(sandbox)) {}

  std::unique_ptr<Sandbox> sandbox_;
};

}  // namespace sandy

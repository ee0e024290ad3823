// What `run REQUEST` and `ask` share: their options, and what they leave on disk and print.
#pragma once

#include <memory>
#include <string>

#include "client/common/process.h"
#include "client/gather/gather.h"
#include "lib/base/fd.h"
#include "sandyctl/command.h"

namespace sandy::ctl {

struct GatherFlags {
  void Declare(Command& command);
  bool any() const { return offline || no_progress || !audit.empty(); }

  bool offline = false;
  bool no_progress = false;
  std::string audit;
};

// One gather, from before its first call to its exit status.
class Gathering {
 public:
  // Refuses a bad name for the report or the audit file, and has signals cancel the work.
  static absl::StatusOr<Gathering> Prepare(const config::Config& config,
                                           const gather::Request& request,
                                           const GatherFlags& flags);

  gather::Options options() const;
  void ShowProgress(const std::string& line) const;

  // What a command has to say beyond the claims and gaps.
  struct Extras {
    std::string verb;
    std::string before;                      // Lines of text.
    std::function<void(client::Json&)> add;  // To the JSON; optional.
  };

  // Writes the report and the audit file, and prints the result.
  absl::StatusOr<int> Conclude(const Context& context, gather::Gathered& gathered,
                               const Extras& extras) const;

 private:
  Gathering(GatherFlags flags, report::Destination destination)
      : flags_(std::move(flags)), destination_(std::move(destination)) {}

  absl::Status CopyAudit(const gather::Gathered& gathered) const;

  GatherFlags flags_;
  report::Destination destination_;
  UniqueFd audit_;
  std::unique_ptr<client::Interrupts> interrupts_;
};

// `sandyctl run REQUEST`.
absl::StatusOr<int> RunRequest(const Context& context, const std::string& name,
                               const GatherFlags& flags);

}  // namespace sandy::ctl

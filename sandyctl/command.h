// The command line. Commands declare themselves through this, so that one file includes CLI11.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "client/rpc/daemon.h"
#include "lib/base/status.h"

namespace CLI {
class App;
}

namespace sandy::ctl {

// What every command is given.
struct Context {
  client::Daemon daemon;
  bool json = false;
  std::vector<std::string> trailing;  // What followed "--".
  std::string config;                 // The file that -c named; empty if there was no -c.
};

// Returns the exit status, or an error for the caller to print.
using Action = std::function<absl::StatusOr<int>(const Context&)>;

struct Behaviour {
  Action action;
  bool reports_as_run = false;  // Under --json, a failure has the shape of a run's result.
  bool takes_trailing = false;
};

// A Behaviour that calls `action` with the parsed values in `flags`.
template <typename Flags>
Behaviour WithFlags(const std::shared_ptr<Flags>& flags,
                    absl::StatusOr<int> (*action)(const Context&, const Flags&)) {
  return {[flags, action](const Context& context) { return action(context, *flags); }};
}

// A command or a group of them. Targets of options must outlive RunCommandLine.
class Command {
 public:
  using Behaviours = std::map<const CLI::App*, Behaviour>;

  Command(CLI::App& app, Behaviours& behaviours) : app_(app), behaviours_(behaviours) {}

  Command Add(const std::string& name, const std::string& help);

  Command& Alias(const std::string& name);
  Command& Flag(const std::string& name, bool& target, const std::string& help);
  // A `name` without dashes is positional. An empty value is refused, so that an unset shell
  // variable never selects the default.
  Command& Text(const std::string& name, const std::string& value_name, std::string& target,
                const std::string& help);
  Command& RequiredText(const std::string& name, const std::string& value_name, std::string& target,
                        const std::string& help);
  // An option that may be repeated, or, with no dashes, all the positional arguments.
  Command& Texts(const std::string& name, const std::string& value_name,
                 std::vector<std::string>& target, const std::string& help);
  Command& Number(const std::string& name, uint32_t max, uint32_t& target, const std::string& help);

  void Does(Behaviour behaviour);

 private:
  CLI::App& app_;
  Behaviours& behaviours_;
};

// Parses the arguments, runs the command that they choose, and exits with its status.
[[noreturn]] void RunCommandLine(std::vector<std::string> arguments,
                                 const std::function<void(Command&)>& declare);

}  // namespace sandy::ctl

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lib/base/process.h"
#include "sandy/internal/guest.pb.h"

namespace sandy::runner {

// The host's bash or Python, which runs one job.
class Interpreter {
 public:
  virtual ~Interpreter() = default;

  // Starts loading what the job is likely to need. Returns a descriptor that becomes readable when
  // that is done, or -1 if there is nothing to wait for.
  virtual int Preload(const guest::Preload& /*preload*/) { return -1; }

  // Starts the job in this process's working directory. NOT_FOUND if the host lacks the
  // interpreter.
  virtual absl::StatusOr<Process> Start(const guest::Job& job) = 0;

  // The next part of the times that the job has read, for FromRunner.clock. Empty if there is none.
  virtual std::string TakeClockReadings() { return ""; }

  // After the job has ended: what the next sandbox should preload.
  virtual std::vector<std::string> Packages() { return {}; }
};

std::unique_ptr<Interpreter> MakeBash();
std::unique_ptr<Interpreter> MakePython();

// Starts the first program on PATH that is named argv[0], with this process's variables.
absl::StatusOr<Process> SpawnFromPath(std::vector<std::string> argv, const std::vector<int>& fds);

// The script's absolute path, followed by its arguments.
std::vector<std::string> ScriptAndArguments(const guest::Job& job);

}  // namespace sandy::runner

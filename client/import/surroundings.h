// What an import uses besides its flags and files.
#pragma once

#include <functional>
#include <string>

#include "client/config/config.h"
#include "client/import/releases.h"
#include "client/import/terminal.h"
#include "client/rpc/daemon.h"

namespace sandy::importer {

struct Surroundings {
  client::Daemon daemon;  // It need not be running.
  Ask ask;
  FindRelease find_release;
  std::function<void(const std::string&)> progress;  // Gets printable lines.
  // Logs in to a remote server with OAuth. Empty if there is no terminal.
  std::function<absl::Status(const config::ServerConfig&)> log_in;
};

}  // namespace sandy::importer

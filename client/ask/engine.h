// A model's server that runs on this machine, as the user, for as long as it is needed.
#pragma once

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <thread>

#include "client/ask/http.h"
#include "client/config/config.h"
#include "lib/base/process.h"

namespace sandy::ask {

class Engine {
 public:
  // Returns once the model is loaded. `stop` ends the server at once, then or later.
  static absl::StatusOr<std::unique_ptr<Engine>> Start(const config::Config& config,
                                                       const std::string& key,
                                                       const std::stop_token& stop);

  Engine(Endpoint endpoint, Process process, UniqueFd output, const std::stop_token& stop);
  ~Engine();

  const Endpoint& endpoint() const { return endpoint_; }

 private:
  absl::Status AwaitHealth(const std::stop_token& stop);
  void Drain(const std::stop_token& done);
  // Ends the server, and returns the end of its output.
  std::string StopAndReadOutput();
  void Kill() const;

  const Endpoint endpoint_;
  const Process process_;
  const UniqueFd output_;
  std::string tail_;  // Only `drainer_` touches it, until that thread is joined.
  std::jthread drainer_;
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace sandy::ask

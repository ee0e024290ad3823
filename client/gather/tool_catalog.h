// The tools of the user's MCP servers, for the API search.
#pragma once

#include <memory>
#include <mutex>
#include <stop_token>
#include <string>

#include "client/views/search.h"

namespace sandy::gather {

// Asks the servers for their tools in the background and remembers the answers, so that a search
// waits only briefly for a slow server, and only once. Thread-safe.
class ToolCatalog {
 public:
  // `config_flag` is what -c named, if anything. Each search finds and reads the config afresh.
  ToolCatalog(client::Daemon daemon, std::string config_flag)
      : daemon_(std::move(daemon)), config_flag_(std::move(config_flag)) {}

  // client::Search, with the tools that the caller may call. A server or config that fails is not
  // an error: the report says what was left out.
  absl::StatusOr<client::SearchReport> Search(v1::SearchRequest request,
                                              const std::stop_token& stop);

 private:
  class Survey;

  // Returns a sentence for each thing that was left out.
  absl::StatusOr<std::vector<std::string>> AddTools(v1::SearchRequest& request,
                                                    const std::stop_token& stop);
  std::shared_ptr<Survey> CurrentSurvey(const v1::McpConfig& config);

  const client::Daemon daemon_;
  const std::string config_flag_;
  std::mutex mutex_;
  std::shared_ptr<Survey> survey_;  // Guarded by `mutex_`.
};

}  // namespace sandy::gather

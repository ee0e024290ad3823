// A search's result, for sandy_search_tools and `sandyctl search`. Its JSON has the shape of the
// searchTools tool of ProDisco, an MCP server that Sandy replaces.
#pragma once

#include <string>
#include <vector>

#include "client/common/json.h"
#include "client/rpc/daemon.h"

namespace sandy::client {

struct SearchReport {
  v1::SearchRequest request;  // With its limit filled in.
  v1::SearchResponse response;
  absl::Duration time;
  std::vector<std::string> omissions;  // Printable sentences, on what was not searched and why.
};

// A filter of "all" matches everything.
absl::StatusOr<SearchReport> Search(const Daemon& daemon, v1::SearchRequest request);

// How many matched, which of them these are, how to get more, and what was left out.
std::string Summary(const SearchReport& report);

// Members that would be empty are left out of each hit.
Json ToJson(const SearchReport& report);

}  // namespace sandy::client

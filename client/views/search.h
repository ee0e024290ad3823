// A search's result, in ProDisco's shape, for sandy_search_tools and `sandyctl search`.
#pragma once

#include <string>

#include "client/common/json.h"
#include "client/rpc/daemon.h"

namespace sandy::client {

struct SearchReport {
  v1::SearchRequest request;  // With its limit filled in.
  v1::SearchResponse response;
  absl::Duration time;
};

// A filter of "all" narrows nothing.
absl::StatusOr<SearchReport> Search(const Daemon& daemon, v1::SearchRequest request);

// How many matched, which of them these are, and how to get more.
std::string Summary(const SearchReport& report);

// Members that would be empty are left out of each hit.
Json ToJson(const SearchReport& report);

}  // namespace sandy::client

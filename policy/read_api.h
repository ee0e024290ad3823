// The routes of Prometheus and Loki that only read.
#pragma once

#include <string>

#include <absl/strings/string_view.h>

namespace sandy::policy {

// kPrometheus also stands for Mimir, Thanos, VictoriaMetrics and the hosted services.
enum class ReadApi { kPrometheus, kLoki };

// `path` is canonical, and is what follows the server's own prefix.
bool IsInReadApi(ReadApi api, absl::string_view method, absl::string_view path);

// "GET or POST of /api/v1/{query,...}; GET of ...", for a refusal.
std::string DescribeReadApi(ReadApi api);

}  // namespace sandy::policy

#pragma once

#include <map>
#include <string>
#include <utility>
#include <vector>

namespace sandy::http {

inline constexpr const char* kEventStream = "text/event-stream";

// A request's head.
struct Request {
  // `name` is in lower case. Empty if there is no such header.
  std::string Header(const std::string& name) const {
    const auto found = headers.find(name);
    return found == headers.end() ? "" : found->second;
  }
  std::string Target() const { return query.empty() ? path : path + "?" + query; }

  std::string method;
  std::string path;   // As it was sent, with any escapes.
  std::string query;  // Without the "?".
  // By name in lower case. The values of a repeated header are joined, as one list.
  std::map<std::string, std::string> headers;
  std::string peer;  // The other end of the connection, as ClientOf gives it.
};

struct Response {
  static Response Text(int status, const std::string& sentence) {
    return {status, {{"Content-Type", "text/plain; charset=utf-8"}}, sentence + "\n"};
  }
  static Response Json(int status, std::string json) {
    return {status, {{"Content-Type", "application/json"}}, std::move(json)};
  }
  Response With(std::string name, std::string value) && {
    headers.emplace_back(std::move(name), std::move(value));
    return std::move(*this);
  }

  int status;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
};

}  // namespace sandy::http

// What two requests must have in common for one to be answered with the other's reply.
#pragma once

#include <string>
#include <vector>

#include <absl/strings/string_view.h>

namespace sandy::gateway {

struct RequestShape {
  // `request` is the text of a MaskedRequest.
  static RequestShape Of(absl::string_view request);

  // How many of the details the two have in common.
  size_t Likeness(const RequestShape& other) const;

  std::string identity;
  // The method, host, path, parameters and body, with a mark for each word that may be a time or
  // a random token; and the headers that select an operation or a part of the reply.
  std::string outline;
  std::vector<std::string> details;  // Those words, and the other headers. Sorted.
};

}  // namespace sandy::gateway

// How a client, sandyd and the gateway name one of a run's sources of credentials to each other.
#pragma once

#include <string>

namespace sandy {

// `profile` is empty for credentials that came with no name.
inline std::string AwsSource(const std::string& profile) { return "aws:" + profile; }

inline std::string KubernetesSource(const std::string& context) { return "kubernetes:" + context; }

}  // namespace sandy

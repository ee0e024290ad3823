// Names a request as the API server's RequestInfo will, which is what its authorisers go by.
#pragma once

#include <string>

#include "gateway/http/http_parser.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

struct KubernetesName {
  KubernetesCall call;
  std::string path;  // Decoded, and without a final slash.
  // The unambiguous path and query to send upstream.
  std::string sent_path;
  Query sent_query;
};

// An error if the request could be read in more than one way.
absl::StatusOr<KubernetesName> NameKubernetesCall(const Head& head);

// Refuses what no grant can allow: another identity, a stream that the gateway cannot read, or a
// method that is at odds with the verb.
absl::Status CheckKubernetesCall(const KubernetesCall& call, const Head& head);

// A metav1.Status.
Response KubernetesError(int status, absl::string_view message);

}  // namespace sandy::gateway

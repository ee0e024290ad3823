// The things that a run, a gather or a hosted server does with its grant, each in a form that can
// be decided again under another grant.
#pragma once

#include <functional>
#include <string>

#include "policy/aws.h"
#include "policy/egress.h"
#include "policy/kubernetes.h"

namespace sandy::policy {

struct GrantUse {
  // What one grant makes of it.
  struct Terms {
    Decision decision;
    // All else in the grant that shapes it: where it is sent, which secret is added, and any field
    // of the deciding rule that is not known here. It is only ever compared.
    std::string route;
  };

  std::string name;  // For messages: "s3:PutObject", or "the docker back end".
  // Two uses with the same name and key have the same terms under every grant.
  std::string key;
  std::function<Terms(const v1::Grant&)> terms_under;  // A pure function.
};

// `table` must outlive the result.
GrantUse UseOfAws(const AwsAccessTable& table, AwsRequest request);
GrantUse UseOfKubernetes(const std::string& server, KubernetesAction action);
GrantUse UseOfEgress(EgressRequest request);
GrantUse UseOfTool(const std::string& tool);
GrantUse UseOfBackend(v1::Backend backend);
GrantUse UseOfLanguage(v1::Language language);
GrantUse UseOfCredentials(const std::string& name);
GrantUse UseOfClusterCredentials(const std::string& name);

// Like KeepsAccess, but it leaves out the fields that the uses above and a server's plan answer
// for. That leaves masking, and any field that is not known here.
bool KeepsAccessBeyondUses(v1::Grant before, v1::Grant after);

}  // namespace sandy::policy

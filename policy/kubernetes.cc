#include "policy/kubernetes.h"

#include <algorithm>
#include <array>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "lib/base/hosts.h"
#include "lib/base/text.h"
#include "policy/endpoint.h"
#include "policy/unsafe_gets.h"
#include "policy/wildcard.h"

namespace sandy::policy {
namespace {

using Patterns = google::protobuf::RepeatedPtrField<std::string>;
using Pair = std::pair<std::string, std::string>;

constexpr std::array kVerbs = {"get",    "list",  "watch",  "create",
                               "update", "patch", "delete", "deletecollection",
                               "head",   "post",  "put"};

bool IsOneOf(const std::string& text, std::initializer_list<const char*> choices) {
  return std::ranges::find(choices, text) != choices.end();
}

// A custom resource's group must have a dot in it, and needs approval to end in k8s.io.
bool IsBuiltIn(const std::string& group) {
  return !absl::StrContains(group, '.') || absl::EndsWith(group, ".k8s.io");
}

// A group or subresource that a pattern omits matches narrowly in an allow rule, and broadly in a
// deny rule. So "get *" does not allow "get nodes/proxy", nor "delete services" a custom resource
// of that name.
bool MatchesRule(const std::string& text, const KubernetesAction& action, bool denying) {
  const KubernetesAction pattern = KubernetesAction::Parse(text).value_or(KubernetesAction{});
  const bool verb = MatchesWildcard(pattern.verb, action.verb) ||
                    (denying && pattern.verb == "delete" && action.verb == "deletecollection");
  if (action.resource.empty()) {
    return verb && !pattern.path.empty() && MatchesWildcard(pattern.path, action.path);
  }
  const bool group = pattern.group.empty() ? denying || IsBuiltIn(action.group)
                                           : MatchesWildcard(pattern.group, action.group);
  const bool subresource = (denying && pattern.subresource.empty()) ||
                           MatchesWildcard(pattern.subresource, action.subresource);
  return verb && group && subresource && MatchesWildcard(pattern.resource, action.resource);
}

const std::string* FirstMatchingRule(const Patterns& patterns, const KubernetesAction& action,
                                     bool denying) {
  for (const std::string& pattern : patterns) {
    if (MatchesRule(pattern, action, denying)) return &pattern;
  }
  return nullptr;
}

// Whether this is API discovery or a health check, which reveals nothing about any namespace.
bool IsDiscovery(const KubernetesAction& action) {
  if (!action.resource.empty() || !IsOneOf(action.verb, {"get", "head"})) return false;
  const std::vector<std::string> segments = absl::StrSplit(action.path, '/', absl::SkipEmpty());
  return !segments.empty() &&
         IsOneOf(segments[0], {"api", "apis", "openapi", "version", "healthz", "livez", "readyz"});
}

// "Who am I, and what may I do?" is asked with a POST that stores nothing.
bool IsSelfReview(const KubernetesAction& action) {
  return action.verb == "create" && action.subresource.empty() &&
         IsOneOf(action.group, {"authorization.k8s.io", "authentication.k8s.io"}) &&
         IsOneOf(action.resource,
                 {"selfsubjectaccessreviews", "selfsubjectrulesreviews", "selfsubjectreviews"});
}

// These groups put a metric's name where others have a resource or a subresource, as in
// "namespaces/shop/pods/*/http_requests". So the name says nothing of what the request does.
bool IsMetricRead(const KubernetesAction& action) {
  return IsOneOf(action.group, {"custom.metrics.k8s.io", "external.metrics.k8s.io"}) &&
         IsOneOf(action.verb, {"get", "list"});
}

// Why no grant allows the action, or empty.
absl::string_view NeverAllowed(const KubernetesAction& action) {
  if (IsMetricRead(action)) return "";
  if (action.subresource == "token") return "it would put real credentials inside the sandbox";
  if (IsOneOf(action.subresource, {"exec", "attach", "portforward"})) {
    return "it opens a session that Sandy cannot inspect";
  }
  return "";
}

// Why READ_ONLY refuses the action, or empty.
absl::string_view NotARead(const KubernetesAction& action) {
  if (action.resource.empty()) return "this path is not part of discovery";
  if (IsMetricRead(action)) return "";
  if (!IsOneOf(action.verb, {"get", "list", "watch"})) return "this is a write";
  if ((action.group.empty() && action.resource == "secrets") ||
      absl::EndsWith(action.resource, "tokens")) {
    return "this returns secrets";
  }
  // Any other subresource may act on a GET, as proxy and virtual machines' consoles do.
  if (!IsOneOf(action.subresource, {"", "log", "status", "scale"})) {
    return "this subresource is not a known read";
  }
  return "";
}

bool IsServiceProxyGet(const KubernetesAction& action) {
  return action.verb == "get" && action.group.empty() && action.resource == "services" &&
         action.subresource == "proxy";
}

// What follows "/api/v1/namespaces/NAMESPACE/services/NAME/proxy".
std::string ProxiedPath(const KubernetesAction& action) {
  const std::vector<std::string> parts = absl::StrSplit(action.path, absl::MaxSplits('/', 8));
  return parts.size() == 9 ? "/" + parts[8] : "/";
}

// What a GET through a proxy is known to do to the server behind it, or empty.
absl::string_view HarmOf(const KubernetesAction& action) {
  const bool proxied =
      action.verb == "get" && action.subresource == "proxy" && action.group.empty();
  return proxied ? HarmOfGet(action.path) : "";
}

// The object is "[SCHEME:]NAME[:PORT]". A rule has no scheme.
std::string ProxiedService(const KubernetesAction& action) {
  absl::string_view object = action.object;
  if (std::ranges::count(object, ':') == 2 && !absl::ConsumePrefix(&object, "https:")) {
    absl::ConsumePrefix(&object, "http:");
  }
  return absl::StrCat(action.in_namespace, "/", object);
}

// An entry with a path allows just that path. One without allows all paths that are harmless.
const std::string* FindProxyRule(const v1::KubernetesGrant& rule, const KubernetesAction& action) {
  if (!IsServiceProxyGet(action)) return nullptr;
  const std::string service = ProxiedService(action);
  if (std::ranges::count(service, ':') > 1) return nullptr;
  const bool harmless = HarmOf(action).empty();
  const std::string path = ProxiedPath(action);
  for (const std::string& listed : rule.proxy_services()) {
    for (const std::string& name : {service, service.substr(0, service.find(':'))}) {
      if ((harmless && listed == name) || listed == name + path) return &listed;
    }
  }
  return nullptr;
}

// A GET that is known to do harm is allowed only where a POST to the same proxy is too.
const std::string* FindAllowedAction(const v1::KubernetesGrant& rule,
                                     const KubernetesAction& action) {
  if (!HarmOf(action).empty()) {
    KubernetesAction as_post = action;
    as_post.verb = "create";
    if (FirstMatchingRule(rule.allow_actions(), as_post, /*denying=*/false) == nullptr)
      return nullptr;
  }
  return FirstMatchingRule(rule.allow_actions(), action, /*denying=*/false);
}

// An update or patch of a whole object can set its replicas, so a pattern for that covers `scale`
// too.
// Where a pattern holds back what is otherwise allowed, it matches as broadly as a deny rule does.
const std::string* FindApprovableAction(const v1::KubernetesGrant& rule, KubernetesAction action,
                                        bool holds_back) {
  const auto find = [&] { return FirstMatchingRule(rule.approve_actions(), action, holds_back); };
  if (const std::string* exact = find()) return exact;
  if (!HarmOf(action).empty()) {
    action.verb = "create";
  } else if (action.subresource == "scale") {
    action.subresource.clear();
  }
  return find();
}

// Why the rule does not allow the action, and the line that would.
std::string ExplainRefusal(const v1::KubernetesGrant& rule, const KubernetesAction& action) {
  const absl::string_view harm = HarmOf(action);
  std::string why = "the grant does not list it";
  if (!harm.empty()) {
    why = absl::StrCat("at this path, even a GET ", harm);
  } else if (rule.access() == v1::READ_ONLY) {
    why = absl::StrCat("the grant is READ_ONLY, and ", NotARead(action));
  }
  std::string line = absl::StrCat(
      rule.approve_actions().empty() ? "allow_actions" : "approve_actions", ": \"", action.Name());
  if (IsServiceProxyGet(action)) {
    line = absl::StrCat("proxy_services: \"", ProxiedService(action),
                        harm.empty() ? "" : ProxiedPath(action));
  } else if (!harm.empty()) {
    line = absl::StrCat("allow_actions: \"* ", action.resource, "/proxy");
  }
  return absl::StrCat(why,
                      ". An operator can allow it by adding to this cluster's block: kubernetes { ",
                      line, "\" }");
}

bool InListedNamespace(const v1::KubernetesGrant& rule, const std::string& name) {
  if (rule.namespaces().empty()) return true;
  return !name.empty() &&
         std::any_of(rule.namespaces().begin(), rule.namespaces().end(),
                     [&](const auto& listed) { return MatchesWildcard(listed, name); });
}

}  // namespace

absl::StatusOr<KubernetesAction> KubernetesAction::Parse(absl::string_view text) {
  KubernetesAction action;
  const Pair words = absl::StrSplit(text, absl::MaxSplits(' ', 1));
  action.verb = words.first;
  if (absl::StartsWith(words.second, "/")) {
    action.path = words.second;
  } else {
    const Pair slashed = absl::StrSplit(words.second, absl::MaxSplits('/', 1));
    const Pair dotted = absl::StrSplit(slashed.first, absl::MaxSplits('.', 1));
    std::tie(action.resource, action.group) = dotted;
    action.subresource = slashed.second;
  }
  const bool plain = std::ranges::all_of(words.second, [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || absl::StrContains("-._/*:", c);
  });
  const bool known_verb = action.verb == "*" || std::ranges::count(kVerbs, action.verb) > 0;
  if (plain && known_verb && !words.second.empty() && action.Name() == text) return action;
  return absl::InvalidArgumentError(
      Quote(text) + " is not of the form \"VERB RESOURCE[.GROUP][/SUBRESOURCE]\" in lower case, " +
      "such as \"list pods\" or \"patch deployments.apps/scale\"");
}

std::string KubernetesAction::Name() const {
  if (resource.empty()) return absl::StrCat(verb, " ", path);
  return absl::StrCat(verb, " ", resource, group.empty() ? "" : ".", group,
                      subresource.empty() ? "" : "/", subresource);
}

absl::StatusOr<const v1::KubernetesGrant*> FindCluster(const v1::Grant& grant,
                                                       const std::string& server) {
  const absl::StatusOr<Endpoint> wanted = Endpoint::ParseWithPath(server);
  RETURN_IF_ERROR(Annotate(wanted.status(), "the Kubernetes server " + Quote(server)));
  for (const v1::KubernetesGrant& rule : grant.kubernetes()) {
    ASSIGN_OR_RETURN(const Endpoint listed,
                     Endpoint::ParseWithPath(rule.server(), /*wildcard=*/true));
    if (listed.tls == wanted->tls && listed.port == wanted->port && listed.path == wanted->path &&
        MatchesHost(listed.host, wanted->host)) {
      return &rule;
    }
  }
  return absl::PermissionDeniedError(absl::StrCat(
      "grant \"", grant.name(), "\" does not list this cluster; an operator can allow it ",
      "with: kubernetes { server: \"", server, "\" access: READ_ONLY }"));
}

Decision DecideKubernetes(const v1::KubernetesGrant& rule, const KubernetesAction& action) {
  if (action.verb.empty()) {
    return {false, "Sandy refused this request because it cannot tell what it asks of Kubernetes"};
  }
  const auto refuse = [&](const auto&... why) {
    return Decision{false, absl::StrCat("Sandy refused ", action.Name(), ": ", why...)};
  };
  if (const std::string* denied =
          FirstMatchingRule(rule.deny_actions(), action, /*denying=*/true)) {
    return refuse("the grant has deny_actions: \"", *denied, "\"");
  }
  if (const absl::string_view why = NeverAllowed(action); !why.empty()) {
    return refuse(why, ", which no grant allows");
  }
  if (IsDiscovery(action) || IsSelfReview(action)) return {true, "discovery"};
  if (const std::string* listed = FindProxyRule(rule, action)) {
    return {true, absl::StrCat("proxy_services: \"", *listed, "\"")};
  }
  if (!InListedNamespace(rule, action.in_namespace)) {
    if (action.in_namespace.empty()) {
      return refuse("it is cluster-wide, and the grant lists namespaces; name one of them");
    }
    return refuse(
        "the grant does not list its namespace. An operator can allow it by adding to this "
        "cluster's block: ",
        "kubernetes { namespaces: \"", action.in_namespace, "\" }");
  }
  const std::string* const allowed = FindAllowedAction(rule, action);
  // The kubelet runs commands for whoever reaches it, so even FULL must name that proxy.
  const bool to_kubelet = action.resource == "nodes" && action.subresource == "proxy";
  const bool is_under_full = rule.access() == v1::FULL && !to_kubelet;
  const bool is_granted_read =
      NotARead(action).empty() && (allowed != nullptr || rule.access() != v1::ACCESS_UNSPECIFIED);
  if (const std::string* approvable =
          FindApprovableAction(rule, action, allowed != nullptr || is_under_full);
      approvable != nullptr && !is_granted_read) {
    return NeedsApproval(absl::StrCat("approve_actions: \"", *approvable, "\""));
  }
  if (allowed != nullptr) return {true, absl::StrCat("allow_actions: \"", *allowed, "\"")};
  if (is_under_full) return {true, "access: FULL"};
  if (rule.access() == v1::READ_ONLY && NotARead(action).empty()) {
    return {true, "access: READ_ONLY"};
  }
  return refuse(ExplainRefusal(rule, action));
}

}  // namespace sandy::policy

#include "gateway/kubernetes/naming.h"

#include <algorithm>
#include <span>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include "gateway/http/http1.h"
#include "gateway/http/path.h"
#include "gateway/limits.h"
#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

constexpr size_t kMaxQueryParameters = 1000;

using Parts = std::span<const std::string>;

absl::Status Bad(absl::string_view message) { return absl::InvalidArgumentError(message); }

// The client library escapes the slashes of the path that it passes through a proxy subresource.
// They become real ones before any check, and are sent on as such.
std::string WithProxiedSlashes(absl::string_view path) {
  // "", "api", "v1", "namespaces", NAMESPACE, RESOURCE, NAME, "proxy", and the rest.
  std::vector<std::string> parts = absl::StrSplit(path, absl::MaxSplits('/', 8));
  if (parts.size() == 9 && absl::StartsWith(path, "/api/v1/namespaces/") && parts[7] == "proxy") {
    absl::StrReplaceAll({{"%2F", "/"}, {"%2f", "/"}}, &parts[8]);
  }
  return absl::StrJoin(parts, "/");
}

absl::string_view VerbOf(absl::string_view method) {
  if (method == "GET" || method == "HEAD") return "get";
  if (method == "POST") return "create";
  if (method == "PUT") return "update";
  if (method == "PATCH") return "patch";
  if (method == "DELETE") return "delete";
  return "";
}

absl::StatusOr<bool> AsksToWatch(const Query& query) {
  std::optional<bool> watch;
  for (const auto& [key, value] : query) {
    if (key != "watch") continue;
    // The server folds case by Unicode's rules.
    if (watch || !std::ranges::all_of(value, absl::ascii_isascii)) {
      return Bad("the query may have only one watch parameter, with a plain value");
    }
    watch = value != "0" && !absl::EqualsIgnoreCase(value, "false");
  }
  return watch.value_or(false);
}

// The one object to which a field selector narrows a list or a watch, if it plainly does.
std::string SelectedName(const Query& query) {
  const auto selector = std::ranges::find(query, "fieldSelector", &Parameter::key);
  if (selector == query.end() || absl::StrContains(selector->value, '\\')) return "";
  std::vector<absl::string_view> terms = absl::StrSplit(selector->value, ',');
  std::ranges::sort(terms);  // As the server does.
  for (absl::string_view term : terms) {
    if (!absl::ConsumePrefix(&term, "metadata.name=")) continue;
    absl::ConsumePrefix(&term, "=");
    const bool valid = term != "." && term != ".." && term.find_first_of("/%=") == term.npos &&
                       term.size() <= kMaxIntentStringBytes;
    return valid ? std::string(term) : "";
  }
  return "";
}

// `parts` is what follows the version, and is not empty.
absl::Status NameResource(absl::string_view method, Parts parts, const Query& query,
                          KubernetesCall& call) {
  ASSIGN_OR_RETURN(const bool watch, AsksToWatch(query));
  if (parts[0] == "watch" || parts[0] == "proxy") {
    if (parts.size() == 1) return Bad("the path names no resource");
    call.set_verb(parts[0]);
    parts = parts.subspan(1);
  } else {
    call.set_verb(std::string(VerbOf(method)));
  }
  if (parts[0] == "namespaces" && parts.size() > 1) {
    call.set_namespace_(parts[1]);
    if (parts.size() > 2 && parts[2] != "status" && parts[2] != "finalize")
      parts = parts.subspan(2);
  }
  call.set_resource(parts[0]);
  if (parts.size() > 1) call.set_name(parts[1]);
  if (parts.size() > 2 && call.verb() != "proxy") call.set_subresource(parts[2]);

  if (parts.size() == 1 && call.verb() == "delete") call.set_verb("deletecollection");
  if (parts.size() == 1 && call.verb() == "get") {
    call.set_verb(watch ? "watch" : "list");
    call.set_name(SelectedName(query));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<KubernetesName> NameKubernetesCall(const Head& head) {
  if (absl::StrContains(absl::AsciiStrToLower(head.path()), "%2e")) {
    return Bad("the path has an encoded dot, which servers read in different ways");
  }
  KubernetesName name;
  ASSIGN_OR_RETURN(name.sent_path, CanonicalizePath(WithProxiedSlashes(head.path())));
  std::optional<Query> query = ParseQuery(absl::StrReplaceAll(head.query(), {{"+", "%20"}}));
  if (!query) return Bad("the query has a malformed escape");
  // Past a limit of its own, Go's parser silently drops the whole query.
  if (query->size() > kMaxQueryParameters) {
    return Bad(absl::StrCat("the query has over ", kMaxQueryParameters, " parameters"));
  }
  name.sent_query = *std::move(query);

  const std::vector<std::string> parts =
      absl::StrSplit(PercentDecode(name.sent_path).value_or(""), '/', absl::SkipEmpty());
  name.path = "/" + absl::StrJoin(parts, "/");
  const bool core = parts.size() > 2 && parts[0] == "api";
  const bool grouped = parts.size() > 3 && parts[0] == "apis";
  if (!core && !grouped) {
    name.call.set_verb(absl::AsciiStrToLower(head.method));
    return name;
  }
  if (grouped) name.call.set_group(parts[1]);
  RETURN_IF_ERROR(
      NameResource(head.method, Parts(parts).subspan(core ? 2 : 3), name.sent_query, name.call));
  return name;
}

absl::Status CheckKubernetesCall(const KubernetesCall& call, const Head& head) {
  for (const Header& header : head.headers) {
    if (absl::StartsWith(header.name, "impersonate-") ||
        absl::StartsWith(header.name, "x-remote-")) {
      return Bad("impersonation is not allowed; remove the header " + Quote(header.name));
    }
    if (absl::StartsWith(header.name, "sec-websocket-")) {
      return Bad("upgrades are not supported, and so neither are exec, attach and port-forward");
    }
  }
  if (call.verb() == "proxy") {
    return Bad("the legacy /proxy/ prefix is not supported; use the proxy subresource");
  }
  if (call.verb().empty() || (call.verb() == "watch" && VerbOf(head.method) != "get")) {
    return Bad("the method " + Quote(head.method) + " does not suit this path");
  }
  return CheckReadHasNoBody(head);
}

Response KubernetesError(int status, absl::string_view message) {
  return {.status = status,
          .headers = {{"content-type", "application/json"}},
          .body = absl::StrCat(
              R"({"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure","message":)",
              JsonString(message), R"(,"reason":)", JsonString(StatusName(status)), R"(,"code":)",
              status, "}")};
}

}  // namespace sandy::gateway

#include "client/oauth/discovery.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/common/json.h"
#include "client/oauth/challenge.h"
#include "lib/base/text.h"

namespace sandy::oauth {
namespace {

using client::Json;
using client::StringMember;

constexpr int kMaxRedirects = 3;

absl::string_view WithoutFinalSlash(absl::string_view text) { return absl::StripSuffix(text, "/"); }

std::vector<std::string> TextsMember(const Json& object, const char* key) {
  std::vector<std::string> texts;
  const auto list = object.find(key);
  if (list == object.end() || !list->is_array()) return texts;
  for (const Json& item : *list) {
    if (item.is_string()) texts.push_back(item.get<std::string>());
  }
  return texts;
}

bool MemberLists(const Json& object, const char* key, const std::string& item) {
  return std::ranges::count(TextsMember(object, key), item) > 0;
}

// Null if there is no JSON object there.
absl::StatusOr<Json> FetchDocument(Web& web, std::string location) {
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    const absl::StatusOr<Url> url = Url::Parse(location);
    RETURN_IF_ERROR(Annotate(url.status(), "the metadata's address, " + Quote(location)));
    ASSIGN_OR_RETURN(const client::HttpReply reply,
                     web.Send(*url, {.headers = {"Accept: application/json"}}));
    if (reply.status >= 500) {
      return absl::AbortedError(absl::StrCat(url->Origin(), " answered HTTP ", reply.status,
                                             " when asked for its metadata; try again later"));
    }
    if (reply.location.empty()) {
      Json document = reply.status == 200 ? client::ParseJson(reply.body) : Json();
      return document.is_object() ? std::move(document) : Json();
    }
    location = reply.location;
  }
  return Json();
}

// The first document that has `key`, or null. Many sites answer any path with something else.
absl::StatusOr<Json> FetchFirstWith(Web& web, const std::vector<std::string>& locations,
                                    const char* key) {
  absl::Status failure;
  for (const std::string& location : locations) {
    absl::StatusOr<Json> document = FetchDocument(web, location);
    if (document.ok() && document->contains(key)) return document;
    failure.Update(document.status());
  }
  RETURN_IF_ERROR(failure);
  return Json();
}

std::vector<std::string> ResourceMetadataUrls(const Url& server, const Form& challenge) {
  if (std::string named = FieldOf(challenge, "resource_metadata"); !named.empty()) return {named};
  const std::string root = server.Origin() + "/.well-known/oauth-protected-resource";
  const absl::string_view path = WithoutFinalSlash(server.path);
  if (path.empty()) return {root};
  return {absl::StrCat(root, path), root};
}

absl::StatusOr<Provider> ReadProvider(Web& web, const Json& metadata) {
  Provider provider = {
      .issuer = StringMember(metadata, "issuer"),
      .auth_methods = TextsMember(metadata, "token_endpoint_auth_methods_supported"),
      .has_pkce = MemberLists(metadata, "code_challenge_methods_supported", "S256"),
      .has_offline_access = MemberLists(metadata, "scopes_supported", "offline_access"),
      .sends_issuer =
          metadata.value("authorization_response_iss_parameter_supported", Json()) == Json(true)};
  for (const auto& [key, endpoint] :
       {std::pair("authorization_endpoint", &provider.authorization_endpoint),
        std::pair("token_endpoint", &provider.token_endpoint),
        std::pair("registration_endpoint", &provider.registration_endpoint),
        std::pair("revocation_endpoint", &provider.revocation_endpoint),
        std::pair("device_authorization_endpoint", &provider.device_endpoint)}) {
    *endpoint = StringMember(metadata, key);
    if (endpoint->empty()) continue;
    const absl::StatusOr<Url> url = Url::Parse(*endpoint);
    RETURN_IF_ERROR(
        Annotate(url.ok() ? web.Check(*url) : url.status(), absl::StrCat("the provider's ", key)));
  }
  if (!provider.token_endpoint.empty()) return provider;
  return absl::AbortedError("the provider's metadata has no token_endpoint");
}

absl::StatusOr<Provider> FindProvider(Web& web, const std::string& issuer) {
  const absl::StatusOr<Url> url = Url::Parse(issuer);
  RETURN_IF_ERROR(Annotate(url.status(), "its provider, " + Quote(issuer)));
  ASSIGN_OR_RETURN(const Json metadata, FetchFirstWith(web, MetadataUrlsOf(*url), "issuer"));
  if (metadata.is_null()) {
    return absl::AbortedError(url->Origin() +
                              " publishes no OAuth metadata; if the server takes an API key, put "
                              "that in auth or headers");
  }
  // A final slash does not change where the metadata is, and providers disagree about it.
  const std::string claimed = StringMember(metadata, "issuer");
  if (WithoutFinalSlash(claimed) != WithoutFinalSlash(issuer)) {
    return absl::PermissionDeniedError(absl::StrCat(
        "the metadata of ", Quote(issuer), " is that of another issuer, ", Quote(claimed)));
  }
  return ReadProvider(web, metadata);
}

// Takes the first that works, and otherwise reports why the first did not.
absl::StatusOr<Provider> ChooseProvider(Web& web, std::vector<std::string> issuers) {
  constexpr size_t kMaxTried = 4;
  if (issuers.empty()) return absl::AbortedError("its metadata lists no authorization_servers");
  issuers.resize(std::min(issuers.size(), kMaxTried));
  absl::Status failure;
  for (const std::string& issuer : issuers) {
    absl::StatusOr<Provider> provider = FindProvider(web, issuer);
    if (provider.ok()) return provider;
    failure.Update(provider.status());
  }
  return failure;
}

}  // namespace

absl::StatusOr<Discovered> Discover(Web& web, const Url& server, bool sse) {
  ASSIGN_OR_RETURN(const client::HttpReply reply, Probe(web, server, sse, {}));
  const Form challenge = ParseBearerChallenge(reply.challenge);
  ASSIGN_OR_RETURN(const Json metadata,
                   FetchFirstWith(web, ResourceMetadataUrls(server, challenge), "resource"));

  Discovered found = {.resource = DefaultResource(server)};
  // Under MCP's revision of 2025-03-26, a server has no such metadata and is its own provider.
  std::vector<std::string> issuers = {server.Origin()};
  if (!metadata.is_null()) {
    found.resource = StringMember(metadata, "resource");
    issuers = TextsMember(metadata, "authorization_servers");
  }
  if (!ResourceCovers(found.resource, server)) {
    return absl::PermissionDeniedError(absl::StrCat("its metadata is that of another resource, ",
                                                    Quote(found.resource),
                                                    "; check the server's url in the manifest"));
  }
  const std::string challenged = FieldOf(challenge, "scope");
  found.scopes = absl::StrSplit(challenged, ' ', absl::SkipEmpty());
  if (found.scopes.empty()) found.scopes = TextsMember(metadata, "scopes_supported");
  ASSIGN_OR_RETURN(found.provider, ChooseProvider(web, std::move(issuers)));
  return found;
}

std::string DefaultResource(const Url& server) {
  return server.Origin() + (server.path == "/" ? "" : server.path);
}

bool ResourceCovers(const std::string& resource, const Url& server) {
  const absl::StatusOr<Url> named = Url::Parse(resource);
  return named.ok() && named->Origin() == server.Origin() &&
         absl::StartsWith(server.path + "/", absl::StrCat(WithoutFinalSlash(named->path), "/"));
}

std::vector<std::string> MetadataUrlsOf(const Url& issuer) {
  const std::string origin = issuer.Origin();
  const absl::string_view path = WithoutFinalSlash(issuer.path);
  std::vector urls = {absl::StrCat(origin, "/.well-known/oauth-authorization-server", path),
                      absl::StrCat(origin, "/.well-known/openid-configuration", path)};
  if (!path.empty())
    urls.push_back(absl::StrCat(origin, path, "/.well-known/openid-configuration"));
  return urls;
}

}  // namespace sandy::oauth

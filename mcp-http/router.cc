#include "mcp-http/router.h"

#include <unistd.h>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "client/oauth/url.h"
#include "mcp-http/auth/bearer.h"
#include "mcp-http/auth/claims.h"
#include "mcp-http/http/client_address.h"
#include "mcp-http/pages/layout.h"
#include "mcp-http/pages/paths.h"

namespace sandy::front {
namespace {

absl::Status CheckFit(const v1::FrontSettings& settings, const Exposure& exposure) {
  if (settings.url().empty() && (!exposure.is_loopback || exposure.is_behind_proxy)) {
    return absl::PermissionDeniedError(
        "the policy's oidc block must give the `url` at which users reach Sandy, such as "
        "url: \"https://sandy.example.com\"");
  }
  if (!settings.hosts().empty() && exposure.self.empty()) {
    return absl::PermissionDeniedError(
        "the policy has oidc.hosts, so say with --self which of them this host is");
  }
  return absl::OkStatus();
}

// A page for a browser, and plain text for any other client.
http::Response RefusalFor(const http::Request& request, const absl::Status& why) {
  return WithRetryAdvice(absl::StartsWith(request.Header("accept"), "text/html")
                             ? pages::ErrorPage(nullptr, why, pages::kStartPath)
                             : http::Response::Text(HttpStatusOf(why), Message(why)));
}

http::Response NotServing(const http::Request& request) {
  return RefusalFor(
      request,
      absl::UnavailableError("Sandy is starting, stopping, or not set up; its log says which."));
}

}  // namespace

absl::Status Router::CheckSettings() {
  const absl::StatusOr<Settings> settings = settings_.Get();
  if (absl::IsPermissionDenied(settings.status())) {
    // sandyd's own words would advise a grant, which the front does not need.
    return absl::PermissionDeniedError(
        absl::StrCat("sandyd refuses uid ", geteuid(),
                     ": only the policy's oidc.front_user can run this program"));
  }
  return settings.ok() ? CheckFit(**settings, exposure_) : settings.status();
}

void Router::Serve(http::Exchange& exchange) {
  const http::Request& request = exchange.request();
  if (request.path == "/healthz") return exchange.Send(http::Response::Text(200, "ok"));
  const absl::StatusOr<Settings> settings = settings_.Get();
  if (!settings.ok() || !CheckFit(**settings, exposure_).ok()) {
    return exchange.Send(NotServing(request));
  }
  if (request.path == "/readyz") {
    return exchange.Send((*settings)->is_stopping() ? NotServing(request)
                                                    : http::Response::Text(200, "ok"));
  }
  const absl::StatusOr<std::string> origin = OriginFor(**settings, request);
  if (!origin.ok()) {
    return AnswerStranger(exchange, RefusalFor(request, origin.status()));
  }
  Route({exchange, **settings, *origin});
}

// Browsers name the page that makes a request in Origin. A page that has pointed its own name at
// loopback gives itself away in Host.
absl::StatusOr<std::string> Router::OriginFor(const v1::FrontSettings& settings,
                                              const http::Request& request) const {
  const absl::StatusOr<oauth::Url> url = oauth::Url::Parse(
      settings.url().empty()
          ? absl::StrCat(exposure_.tls ? "https://" : "http://", request.Header("host"))
          : settings.url());
  if (!url.ok() || (settings.url().empty() && !url->at.IsLoopback())) {
    return absl::PermissionDeniedError(
        "With no `url` in the policy's oidc block, Sandy answers only at a loopback address.");
  }
  if (request.headers.contains("origin") && request.Header("origin") != url->Origin()) {
    return absl::PermissionDeniedError("Sandy takes no requests from other sites' pages.");
  }
  return url->Origin();
}

// A proxy adds the address that it saw to the end of the list. Any before that are the client's
// claim.
std::string Router::AddressOf(const http::Request& request) const {
  const std::string list = request.Header("x-forwarded-for");
  if (!exposure_.is_behind_proxy || list.empty()) return request.peer;
  return http::ClientOf(list.substr(list.rfind(',') + 1));
}

void Router::Route(const RequestContext& context) {
  const std::string& path = context.request().path;
  const bool has_pages = pages::Site::IsOpen(context.settings);
  // Another host asks for a user's home with whichever it was given: a token, or the pages' cookie.
  const bool is_for_agent =
      path == kMcpPath || (path == kHomePath && (HasBearer(context) || !has_pages));
  if (is_for_agent) return ServeAgent(context);
  if (path == kMetadataPath || path == absl::StrCat(kMetadataPath, kMcpPath)) {
    return context.exchange.Send(ResourceMetadata(context));
  }
  if (path == pages::kKeysPath || path == pages::kHostKeysPath) return ServeKeys(context);
  if (has_pages) return pages_.Serve(context, AddressOf(context.request()));
  const char* const closed = context.settings.pages_client_id().empty()
                                 ? ""
                                 : " Its pages are closed, because sandyd cannot use their client "
                                   "secret; its log says why.";
  AnswerStranger(context.exchange,
                 http::Response::Text(404, absl::StrCat("Sandy's MCP server is at /mcp.", closed)));
}

void Router::ServeAgent(const RequestContext& context) {
  http::Exchange& exchange = context.exchange;
  const absl::StatusOr<v1::RemoteUser> user = BearerOf(context, provider_);
  // A client renews its token only after this answer, so no flood from its address may hold it
  // back.
  if (user.status().message() == kTokenExpired)
    return exchange.Send(Challenge(context, user.status()));
  if (!user.ok()) return AnswerStranger(exchange, McpEndpoint::Refusal(context, user.status()));
  const absl::StatusOr<Limits::Admission> admitted =
      limits_.AdmitUser(user->subject(), exchange.BodyBound(kMaxMcpBodyBytes));
  if (!admitted.ok()) return exchange.Send(McpEndpoint::Refusal(context, admitted.status()));
  const std::optional<std::string> body = exchange.ReadBody(kMaxMcpBodyBytes);
  if (!body) return;
  if (context.request().path == kHomePath) return exchange.Send(homes_.AnswerPeer(context, *user));
  const absl::Status served =
      homes_.ServeAtHome(context, *user, *body, [&] { mcp_.Serve(context, *user, *body); });
  if (!served.ok()) McpEndpoint::ReportFailure(context, *body, served);
}

// The limit comes first, since one request makes one to every other host.
void Router::ServeKeys(const RequestContext& context) {
  const absl::Status admitted = limits_.AdmitStranger(AddressOf(context.request()));
  if (!admitted.ok()) return context.exchange.Send(RefusalFor(context.request(), admitted));
  context.exchange.Send(context.request().path == pages::kKeysPath
                            ? all_keys_.Get(context, peers_)
                            : pages::KeysOfThisHost(context));
}

void Router::AnswerStranger(http::Exchange& exchange, const http::Response& response) {
  const absl::Status admitted = limits_.AdmitStranger(AddressOf(exchange.request()));
  exchange.Send(admitted.ok() ? response : RefusalFor(exchange.request(), admitted));
}

}  // namespace sandy::front

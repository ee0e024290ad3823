#include "mcp-http/pages/site.h"

#include <algorithm>
#include <array>

#include <absl/strings/ascii.h>
#include <absl/strings/strip.h>

#include "lib/base/limits.h"
#include "mcp-http/auth/bearer.h"
#include "mcp-http/pages/layout.h"
#include "mcp-http/pages/paths.h"
#include "mcp-http/pages/sign_in.h"
#include "mcp-http/pages/work.h"

namespace sandy::front::pages {
namespace {

constexpr size_t kMaxFormBytes = 16 * kKiB;
constexpr size_t kMaxApprovalIdBytes = 64;

// Those that the person's home host serves.
struct WorkPage {
  const char* path;
  absl::Status (*serve)(const client::Daemon&, const SignedInRequest&);
};
constexpr std::array<WorkPage, 5> kWorkPages = {{{kSessionPath, ShowSession},
                                                 {kReportPath, ShowReport},
                                                 {kReportDownloadPath, DownloadReport},
                                                 {kBundleDownloadPath, DownloadBundle},
                                                 {kFileDownloadPath, DownloadFile}}};

const WorkPage* WorkPageAt(const std::string& path) {
  const auto* const found = std::ranges::find(kWorkPages, path, &WorkPage::path);
  return found == kWorkPages.end() ? nullptr : found;
}

// Empty unless `path` is that of one approval.
std::string ApprovalIdIn(absl::string_view path) {
  const bool is_id =
      absl::ConsumePrefix(&path, kApprovalPrefix) && path.size() <= kMaxApprovalIdBytes &&
      std::ranges::all_of(path, [](char c) { return absl::ascii_isalnum(c) || c == '-'; });
  return std::string(is_id ? path : "");
}

// A page that a person opens, and to which they can come back after signing in.
bool IsPageToOpen(const http::Request& request) {
  const std::string& path = request.path;
  return request.method == "GET" && (path == kStartPath || path == kApprovalsPath ||
                                     !ApprovalIdIn(path).empty() || WorkPageAt(path) != nullptr);
}

bool IsFormToTake(const http::Request& request) {
  return request.method == "POST" &&
         (request.path == kSignOutPath || !ApprovalIdIn(request.path).empty());
}

// These need no form token, because no other site can make a browser send this header.
bool IsFromPeer(const http::Request& request) {
  return !request.Header(kForwardedHeader).empty() &&
         (request.path == kHomePath || request.path == kHostApprovalsPath);
}

http::Response FailurePage(const http::Request& request, const Person* person,
                           const absl::Status& why) {
  // After a failure a decision may have been stored, so only a GET is said to be safe to repeat.
  if (request.method == "GET") return WithRetryAdvice(ErrorPage(person, why, kStartPath));
  return ErrorPage(person, why, ApprovalIdIn(request.path).empty() ? kStartPath : request.path);
}

}  // namespace

bool Site::IsOpen(const v1::FrontSettings& settings) {
  return !settings.pages_client_id().empty() && !settings.pages_client_secret().empty();
}

void Site::Serve(const RequestContext& context, const std::string& address) const {
  const http::Request& request = context.request();
  const bool needs_person = IsPageToOpen(request) || IsFormToTake(request) || IsFromPeer(request);
  // A request with a token as well as a cookie could be two people's, and another host would take
  // it for the token's.
  const std::optional<Person> person =
      needs_person && !HasBearer(context) ? PersonOf(context) : std::nullopt;
  if (!person) {
    const absl::StatusOr<http::Response> answer = AnswerStranger(context, address);
    return context.exchange.Send(answer.ok() ? *answer
                                             : FailurePage(request, nullptr, answer.status()));
  }
  const absl::Status served = ServePerson(context, *person);
  if (!served.ok() && !context.exchange.has_begun()) {
    context.exchange.Send(FailurePage(request, &*person, served));
  }
}

absl::StatusOr<http::Response> Site::AnswerStranger(const RequestContext& context,
                                                    const std::string& address) const {
  const http::Request& request = context.request();
  RETURN_IF_ERROR(limits_.AdmitStranger(address));
  if (HasBearer(context)) {
    return absl::PermissionDeniedError(
        "these pages are for people, and take no access token; Sandy's MCP server is at /mcp");
  }
  if (IsPageToOpen(request)) return StartSignIn(context, provider_);
  if (IsFormToTake(request) || IsFromPeer(request)) {
    return absl::UnauthenticatedError("nothing was done, because your sign-in has ended");
  }
  if (request.method == "GET" && request.path == kSignedInPath)
    return FinishSignIn(context, provider_);
  if (request.method == "GET" && request.path == kSignedOutPath) {
    return Page(nullptr, "You have signed out",
                Html::Of("<p>You may still be signed in at your provider. On a shared device, sign "
                         R"(out there too.</p><p><a href="$0">Sign in again</a></p>)",
                         kStartPath));
  }
  return absl::NotFoundError("there is no such page; Sandy's MCP server is at /mcp");
}

absl::Status Site::ServePerson(const RequestContext& context, const Person& person) const {
  const http::Request& request = context.request();
  ASSIGN_OR_RETURN(const Limits::Admission admission, limits_.AdmitUser(person.user.subject()));
  const bool is_form = IsFormToTake(request);
  const std::optional<std::string> body = context.exchange.ReadBody(is_form ? kMaxFormBytes : 0);
  if (!body) return absl::OkStatus();
  const oauth::Form fields = oauth::DecodeForm(is_form ? *body : request.query);
  if (is_form) RETURN_IF_ERROR(CheckOwnForm(context, person, fields));
  return Dispatch({context, person, *body, fields});
}

absl::Status Site::Dispatch(const SignedInRequest& context) const {
  const std::string& path = context.request().path;
  if (const WorkPage* const page = WorkPageAt(path)) {
    absl::Status served;
    RETURN_IF_ERROR(homes_.ServeAtHome(context, context.person.user, "",
                                       [&] { served = page->serve(daemon_, context); }));
    return served;
  }
  if (const std::string id = ApprovalIdIn(path); !id.empty())
    return approvals_.ServeOne(context, id);
  if (path == kApprovalsPath) return approvals_.ShowList(context);
  if (path == kHostApprovalsPath) return approvals_.AnswerPeer(context);
  if (path == kStartPath) return ShowStart(context);
  context.exchange.Send(
      path == kHomePath
          ? homes_.AnswerPeer(context, context.person.user)
          : Redirect(context.origin + kSignedOutPath).With("Set-Cookie", ForgetPerson(context)));
  return absl::OkStatus();
}

// Someone who is only an approver has no home and no shim, and still gets their approvals.
absl::Status Site::ShowStart(const SignedInRequest& context) const {
  std::optional<absl::StatusOr<Html>> work;
  absl::Status reached = homes_.ServeAtHome(context, context.person.user, "",
                                            [&] { work = ReportsAndSessions(daemon_, context); });
  if (context.exchange.has_begun())
    return reached;  // Their home is another host, which has answered.
  if (!work) work = reached;
  ASSIGN_OR_RETURN(const ApprovalPages::Lists lists, approvals_.List(context));
  Html content = lists.waiting;
  if (work->ok()) {
    content += **work;
  } else if (absl::IsPermissionDenied(work->status())) {
    content +=
        Html::Of(R"(<h2>Reports</h2><p class="none">You can decide on requests, but have no )"
                 "grant to run anything, so you have no reports or sessions.</p>");
  } else {
    content += Html::Of("<h2>Reports</h2>$0", Notice(Html::Of("$0", SentenceOf(work->status()))));
  }
  context.exchange.Send(Page(&context.person, "Your work", content));
  return absl::OkStatus();
}

}  // namespace sandy::front::pages

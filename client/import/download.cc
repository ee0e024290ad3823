#include "client/import/download.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "client/common/environment.h"
#include "client/common/http_client.h"
#include "client/config/values.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "lib/base/version.h"

namespace sandy::importer {
namespace {

constexpr int kSeconds = 30;
constexpr int kMaxRedirects = 3;

absl::StatusOr<client::HttpReply> Get(const Download& download, const std::string& url,
                                      absl::Time deadline) {
  client::HttpRequest request = {
      .url = url,
      .headers = {absl::StrCat("User-Agent: sandyctl/", Version()), "Accept: " + download.accept},
      .ca_file = download.ca_file.empty()
                     ? client::Variable(client::CurrentEnvironment(), "SSL_CERT_FILE")
                     : download.ca_file,
      .timeout = absl::Milliseconds(PollTimeout(deadline)),
      .max_reply_bytes = download.max_bytes};
  if (!download.authorization.empty() &&
      config::HostOfUrl(url) == config::HostOfUrl(download.url)) {
    request.headers.push_back("Authorization: " + download.authorization);
  }
  absl::StatusOr<client::HttpReply> reply = client::HttpClient().Send(request);
  if (absl::IsDeadlineExceeded(reply.status())) {
    return absl::AbortedError(absl::StrCat("it did not arrive within ", kSeconds, " s"));
  }
  if (absl::IsResourceExhausted(reply.status())) {
    return absl::AbortedError(
        absl::StrCat("larger than the limit of ", download.max_bytes, " bytes"));
  }
  return reply;
}

}  // namespace

// Redirects are followed here and not by libcurl, so that each step is checked.
absl::StatusOr<Downloaded> Fetch(const Download& download) {
  RETURN_IF_ERROR(Annotate(config::HostOfUrl(download.url).status(), "its address"));
  const absl::Time deadline = After(absl::Seconds(kSeconds));
  std::string url = download.url;
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    ASSIGN_OR_RETURN(client::HttpReply answer, Get(download, url, deadline));
    if (answer.status == 200) return Downloaded{redirects > 0 ? url : "", std::move(answer.body)};
    if (answer.location.empty()) {
      return absl::Status(answer.status == 404 ? absl::StatusCode::kNotFound
                                               : absl::StatusCode::kFailedPrecondition,
                          absl::StrCat("the server answered with HTTP ", answer.status));
    }
    const std::string redirect = "it redirects to " + Quote(answer.location);
    if (const auto host = config::HostOfUrl(answer.location); !host.ok()) {
      return absl::AbortedError(absl::StrCat(redirect, ", which ", host.status().message()));
    }
    if (absl::StartsWith(url, "https:") && !absl::StartsWith(answer.location, "https:")) {
      return absl::AbortedError(redirect + ", which is not encrypted");
    }
    url = std::move(answer.location);
  }
  return absl::AbortedError(absl::StrCat("it redirects more than ", kMaxRedirects, " times"));
}

}  // namespace sandy::importer

#include "client/import/source.h"

#include <filesystem>

#include <absl/strings/ascii.h>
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

using config::kMaxDocumentBytes;

constexpr int kSeconds = 30;
constexpr int kMaxRedirects = 3;

absl::StatusOr<client::HttpReply> Get(const std::string& url, absl::Time deadline) {
  absl::StatusOr<client::HttpReply> reply = client::HttpClient().Send(
      {.url = url,
       .headers = {absl::StrCat("User-Agent: sandyctl/", Version())},
       .ca_file = client::Variable(client::CurrentEnvironment(), "SSL_CERT_FILE"),
       .timeout = absl::Milliseconds(PollTimeout(deadline)),
       .max_reply_bytes = kMaxDocumentBytes});
  if (absl::IsDeadlineExceeded(reply.status())) {
    return absl::AbortedError(absl::StrCat("it did not arrive within ", kSeconds, " s"));
  }
  if (absl::IsResourceExhausted(reply.status())) {
    return absl::AbortedError(
        absl::StrCat("larger than the limit of ", kMaxDocumentBytes, " bytes"));
  }
  return reply;
}

// Redirects are followed here and not by libcurl, so that each step is checked.
absl::StatusOr<Source> Fetch(const std::string& first) {
  const absl::Time deadline = After(absl::Seconds(kSeconds));
  std::string url = first;
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    ASSIGN_OR_RETURN(client::HttpReply answer, Get(url, deadline));
    if (answer.status == 200) {
      return Source{first, redirects > 0 ? url : "", std::move(answer.body)};
    }
    if (answer.location.empty()) {
      return absl::AbortedError(absl::StrCat("the server answered with HTTP ", answer.status));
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

absl::StatusOr<Source> Read(const std::string& source) {
  if (source == "-") {
    absl::StatusOr<std::string> bytes = ReadAll(STDIN_FILENO, kMaxDocumentBytes);
    RETURN_IF_ERROR(Annotate(bytes.status(), "stdin"));
    return Source{.name = "stdin", .bytes = *std::move(bytes)};
  }
  if (!IsUrl(source)) {
    ASSIGN_OR_RETURN(std::string bytes, ReadFile(source, kMaxDocumentBytes));
    std::error_code error;
    const std::string path = std::filesystem::absolute(source, error).lexically_normal();
    return Source{.name = error ? source : path, .bytes = std::move(bytes)};
  }
  RETURN_IF_ERROR(Annotate(config::HostOfUrl(source).status(), "the address to import"));
  absl::StatusOr<Source> fetched = Fetch(source);
  if (fetched.ok()) return fetched;
  return absl::AbortedError(
      absl::StrCat("cannot fetch ", source, ": ", fetched.status().message(),
                   ". Check the address, or download the file and import that"));
}

}  // namespace

bool IsUrl(absl::string_view source) {
  const size_t end = source.find("://");
  return end != absl::string_view::npos &&
         std::ranges::all_of(source.substr(0, end), absl::ascii_isalnum);
}

absl::StatusOr<Source> ReadSource(const std::string& source) {
  absl::StatusOr<Source> read = Read(source);
  if (read.ok()) return read;
  return absl::InvalidArgumentError(Printable(read.status().message()));
}

}  // namespace sandy::importer

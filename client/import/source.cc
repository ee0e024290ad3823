#include "client/import/source.h"

#include <array>
#include <filesystem>
#include <memory>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <curl/curl.h>

#include "client/common/environment.h"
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

struct Answer {
  long status = 0;
  std::string location;  // Absolute. Empty unless it is a redirect.
  std::string body;
};

size_t Collect(char* data, size_t /*one*/, size_t count, void* target) {
  auto& body = *static_cast<std::string*>(target);
  if (body.size() + count > kMaxDocumentBytes) return 0;
  body.append(data, count);
  return count;
}

absl::StatusOr<Answer> Get(const std::string& url, absl::Time deadline) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  std::array<char, CURL_ERROR_SIZE> detail = {};  // It must outlive the handle.
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  if (started != CURLE_OK || !curl) return absl::InternalError("libcurl did not start");

  Answer answer;
  CURLcode code = CURLE_OK;
  const auto set = [&](CURLoption option, auto value) {
    if (code == CURLE_OK) code = curl_easy_setopt(curl.get(), option, value);
  };
  const std::string authorities = client::Variable(client::CurrentEnvironment(), "SSL_CERT_FILE");
  if (!authorities.empty()) set(CURLOPT_CAINFO, authorities.c_str());
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_USERAGENT, absl::StrCat("sandyctl/", Version()).c_str());
  set(CURLOPT_ERRORBUFFER, detail.data());
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TIMEOUT_MS, std::max<long>(PollTimeout(deadline), 1));
  set(CURLOPT_MAXFILESIZE, static_cast<long>(kMaxDocumentBytes));
  set(CURLOPT_WRITEFUNCTION, &Collect);
  set(CURLOPT_WRITEDATA, &answer.body);
  if (code == CURLE_OK) code = curl_easy_perform(curl.get());
  const char* location = nullptr;
  if (code == CURLE_OK) {
    code = curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &answer.status);
  }
  if (code == CURLE_OK) code = curl_easy_getinfo(curl.get(), CURLINFO_REDIRECT_URL, &location);

  if (code == CURLE_OPERATION_TIMEDOUT) {
    return absl::AbortedError(absl::StrCat("it did not arrive within ", kSeconds, " s"));
  }
  if (code == CURLE_WRITE_ERROR || code == CURLE_FILESIZE_EXCEEDED) {
    return absl::AbortedError(
        absl::StrCat("larger than the limit of ", kMaxDocumentBytes, " bytes"));
  }
  if (code != CURLE_OK) {
    return absl::AbortedError(detail[0] != '\0' ? detail.data() : curl_easy_strerror(code));
  }
  if (location != nullptr) answer.location = location;
  return answer;
}

// Redirects are followed here and not by libcurl, so that each step is checked.
absl::StatusOr<Source> Fetch(const std::string& first) {
  const absl::Time deadline = After(absl::Seconds(kSeconds));
  std::string url = first;
  for (int redirects = 0; redirects <= kMaxRedirects; ++redirects) {
    ASSIGN_OR_RETURN(Answer answer, Get(url, deadline));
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

#include "client/credentials/imds.h"

#include <memory>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <curl/curl.h>
#include <nlohmann/json.hpp>

#include "client/common/json.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/credentials/answers.h"

namespace sandy::client {
namespace {

constexpr long kTimeoutMs = 5000;
constexpr size_t kMaxAnswerBytes = 64 * kKiB;
constexpr const char* kRolesPath = "/latest/meta-data/iam/security-credentials/";

size_t Collect(char* data, size_t /*one*/, size_t count, void* target) {
  auto& body = *static_cast<std::string*>(target);
  if (body.size() + count > kMaxAnswerBytes) return 0;
  body.append(data, count);
  return count;
}

int CheckStop(void* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<const std::stop_token*>(stop)->stop_requested() ? 1 : 0;
}

// A broker's own account of a failure, such as an expired login. Nothing else of a body is quoted.
std::string Explanation(const std::string& body) {
  const Json answer = ParseJson(body);
  const auto error = answer.find("Error");
  const std::string message = StringMember(error != answer.end() ? *error : answer, "Message");
  return message.empty() ? "" : " " + Quote(message);
}

absl::StatusOr<std::string> Fetch(CURL* curl, uint16_t port, const char* method,
                                  const std::string& path, const std::string& header,
                                  const std::stop_token& stop) {
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, header.c_str()), curl_slist_free_all);
  if (!headers) return absl::InternalError("libcurl did not start");

  const std::string url = absl::StrCat("http://127.0.0.1:", port, path);
  std::string body;
  CURLcode code = CURLE_OK;
  const auto set = [&](CURLoption option, auto value) {
    if (code == CURLE_OK) code = curl_easy_setopt(curl, option, value);
  };
  set(CURLOPT_URL, url.c_str());
  set(CURLOPT_CUSTOMREQUEST, method);
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_PROXY, "");  // Credentials must not pass through a proxy that the environment names.
  set(CURLOPT_FOLLOWLOCATION, 0L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TIMEOUT_MS, kTimeoutMs);
  set(CURLOPT_WRITEFUNCTION, &Collect);
  set(CURLOPT_WRITEDATA, &body);
  set(CURLOPT_XFERINFOFUNCTION, &CheckStop);
  set(CURLOPT_XFERINFODATA, &stop);
  set(CURLOPT_NOPROGRESS, 0L);
  if (code == CURLE_OK) code = curl_easy_perform(curl);
  long status = 0;
  if (code == CURLE_OK) code = curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);

  if (code == CURLE_COULDNT_CONNECT) return absl::AbortedError("nothing is listening there");
  if (code == CURLE_OPERATION_TIMEDOUT) return absl::AbortedError("it did not answer in time");
  if (code == CURLE_WRITE_ERROR) return absl::AbortedError("its answer is too large");
  if (code != CURLE_OK) return absl::AbortedError(curl_easy_strerror(code));
  if (status != 200) {
    return absl::AbortedError(
        absl::StrCat("it answered ", method, " ", path, " with HTTP ", status, Explanation(body)));
  }
  return std::string(absl::StripAsciiWhitespace(body));
}

absl::StatusOr<v1::AwsCredentials> ReadFromImds(uint16_t port, const std::stop_token& stop) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_NOTHING);
  // One handle, so that the three requests can share a connection.
  const std::unique_ptr<CURL, void (*)(CURL*)> curl(curl_easy_init(), curl_easy_cleanup);
  if (started != CURLE_OK || !curl) return absl::InternalError("libcurl did not start");
  ASSIGN_OR_RETURN(const std::string token,
                   Fetch(curl.get(), port, "PUT", "/latest/api/token",
                         "X-aws-ec2-metadata-token-ttl-seconds: 60", stop));
  if (!IsOneWord(token)) return absl::AbortedError("its answer is not an IMDSv2 token");
  const std::string header = "X-aws-ec2-metadata-token: " + token;

  ASSIGN_OR_RETURN(const std::string roles,
                   Fetch(curl.get(), port, "GET", kRolesPath, header, stop));
  const std::string role = roles.substr(0, roles.find_first_of("\r\n"));
  if (!IsOneWord(role)) return absl::AbortedError("it names no role");

  ASSIGN_OR_RETURN(const std::string body,
                   Fetch(curl.get(), port, "GET", kRolesPath + role, header, stop));
  return ParseImdsCredentials(body);
}

}  // namespace

absl::StatusOr<v1::AwsCredentials> ParseImdsCredentials(const std::string& body) {
  absl::StatusOr<v1::AwsCredentials> credentials = ParseAwsKeys(ParseJson(body), "Token");
  if (credentials.ok()) return credentials;
  return absl::AbortedError(Message(credentials.status()) + Explanation(body));
}

absl::StatusOr<v1::AwsCredentials> ReadImdsCredentials(uint16_t port, const std::stop_token& stop) {
  absl::StatusOr<v1::AwsCredentials> credentials = ReadFromImds(port, stop);
  if (credentials.ok()) return credentials;
  return absl::AbortedError(absl::StrCat(
      "cannot read AWS credentials from the IMDS server at 127.0.0.1:", port, ": ",
      credentials.status().message(),
      ". Check the port, that the server (such as imds-broker) is running, and that you are "
      "logged in to AWS"));
}

}  // namespace sandy::client

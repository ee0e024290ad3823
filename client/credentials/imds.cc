#include "client/credentials/imds.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/common/http_client.h"
#include "client/common/json.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "lib/credentials/answers.h"

namespace sandy::client {
namespace {

constexpr absl::Duration kImdsTimeout = absl::Seconds(5);
constexpr size_t kMaxAnswerBytes = 64 * kKiB;
constexpr const char* kRolesPath = "/latest/meta-data/iam/security-credentials/";

// The IMDS server's own error message, such as for an expired login. No other part of a body is
// ever quoted.
std::string Explanation(const std::string& body) {
  const Json answer = ParseJson(body);
  const auto error = answer.find("Error");
  const std::string message = StringMember(error != answer.end() ? *error : answer, "Message");
  return message.empty() ? "" : " " + Quote(message);
}

absl::StatusOr<std::string> Fetch(HttpClient& http, uint16_t port, const char* method,
                                  const std::string& path, const std::string& header,
                                  const std::stop_token& stop) {
  const absl::StatusOr<HttpReply> reply =
      http.Send({.method = method,
                 .url = absl::StrCat("http://127.0.0.1:", port, path),
                 .headers = {header},
                 .use_proxy = false,  // Credentials must not pass through one.
                 .timeout = kImdsTimeout,
                 .max_reply_bytes = kMaxAnswerBytes},
                stop);
  const absl::Status& fault = reply.status();
  if (absl::IsUnavailable(fault)) return absl::AbortedError("nothing is listening there");
  if (absl::IsDeadlineExceeded(fault)) return absl::AbortedError("it did not answer in time");
  if (absl::IsResourceExhausted(fault)) return absl::AbortedError("its answer is too large");
  RETURN_IF_ERROR(fault);
  if (reply->status != 200) {
    return absl::AbortedError(absl::StrCat("it answered ", method, " ", path, " with HTTP ",
                                           reply->status, Explanation(reply->body)));
  }
  return std::string(absl::StripAsciiWhitespace(reply->body));
}

absl::StatusOr<v1::AwsCredentials> ReadFromImds(uint16_t port, const std::stop_token& stop) {
  HttpClient http;
  ASSIGN_OR_RETURN(const std::string token,
                   Fetch(http, port, "PUT", "/latest/api/token",
                         "X-aws-ec2-metadata-token-ttl-seconds: 60", stop));
  if (!IsOneWord(token)) return absl::AbortedError("its answer is not an IMDSv2 token");
  const std::string header = "X-aws-ec2-metadata-token: " + token;

  ASSIGN_OR_RETURN(const std::string roles, Fetch(http, port, "GET", kRolesPath, header, stop));
  const std::string role = roles.substr(0, roles.find_first_of("\r\n"));
  if (!IsOneWord(role)) return absl::AbortedError("it names no role");

  ASSIGN_OR_RETURN(const std::string body,
                   Fetch(http, port, "GET", kRolesPath + role, header, stop));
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

#include "gateway/aws/errors.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>

#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

constexpr size_t kMaxMessageBytes = 2048;
constexpr size_t kMaxCodeBytes = 64;

// These take Printable text, which holds no control character.

std::string XmlText(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

std::string HeaderText(std::string text) {
  std::ranges::replace_if(text, [](char c) { return !absl::ascii_isprint(c); }, '?');
  return text;
}

// RFC 8949: a text string with a two-byte length.
std::string CborString(absl::string_view text) {
  const std::string head = {'\x79', static_cast<char>(text.size() >> 8),
                            static_cast<char>(text.size())};
  return absl::StrCat(head, text);
}

std::string XmlError(Protocol protocol, absl::string_view code, absl::string_view message) {
  std::string error = absl::StrCat("<Error><Code>", code, "</Code><Message>", XmlText(message),
                                   "</Message></Error>");
  if (protocol == Protocol::kS3) return error;
  if (protocol == Protocol::kEc2) return "<Response><Errors>" + error + "</Errors></Response>";
  return "<ErrorResponse>" + error + "</ErrorResponse>";
}

absl::string_view Between(absl::string_view text, absl::string_view before, char after) {
  const size_t start = text.find(before);
  if (start == text.npos) return {};
  text.remove_prefix(start + before.size());
  return text.substr(0, text.find(after));
}

}  // namespace

Response ErrorResponse(Protocol protocol, int status, absl::string_view code,
                       absl::string_view message) {
  const std::string text(Utf8Prefix(Printable(message), kMaxMessageBytes));
  // A response to HEAD has no body, so these headers also carry the error.
  Response response = {.status = status,
                       .headers = {{"x-amz-error-code", std::string(code)},
                                   {"x-amz-error-message", HeaderText(text)}}};
  switch (protocol) {
    case Protocol::kQuery:
    case Protocol::kEc2:
    case Protocol::kRestXml:
    case Protocol::kS3:
      response.headers.Add("content-type", "text/xml");
      response.body = XmlError(protocol, code, text);
      break;
    case Protocol::kJson:
    case Protocol::kRestJson:
      response.headers.Add("content-type", "application/json");
      response.headers.Add("x-amzn-errortype", code);
      response.body =
          absl::StrCat(R"({"__type":)", JsonString(code), R"(,"message":)", JsonString(text), "}");
      break;
    case Protocol::kCbor:
      response.headers.Add("content-type", "application/cbor");
      response.headers.Add("smithy-protocol", "rpc-v2-cbor");
      response.body = absl::StrCat("\xA2", CborString("__type"), CborString(code),
                                   CborString("message"), CborString(text));
      break;
  }
  return response;
}

Response RefusalResponse(Protocol protocol, absl::string_view message) {
  absl::string_view code = "AccessDenied";
  if (protocol == Protocol::kEc2) code = "UnauthorizedOperation";
  if (protocol == Protocol::kJson || protocol == Protocol::kRestJson ||
      protocol == Protocol::kCbor) {
    code = "AccessDeniedException";
  }
  return ErrorResponse(protocol, 403, code, message);
}

std::string ErrorCode(const Response& response) {
  absl::string_view code = response.headers.Get("x-amzn-errortype");
  if (code.empty()) code = Between(response.body, "<Code>", '<');
  if (code.empty()) code = Between(Between(response.body, "\"__type\"", ','), "\"", '"');
  // The long form is "namespace#Code:address".
  code = code.substr(0, code.find(':'));
  if (const size_t hash = code.find('#'); hash != code.npos) code.remove_prefix(hash + 1);
  const bool plain =
      std::ranges::all_of(code, [](char c) { return absl::ascii_isalnum(c) || c == '.'; });
  return plain && code.size() <= kMaxCodeBytes ? std::string(code) : "";
}

Response SafeError(const SecretScanner& scanner, Protocol protocol, Response error) {
  const bool encoded = IsEncoded(error.headers);
  error.headers = scanner.SafeHeaders(error.headers);
  if (!encoded && !scanner.Reveals(error.body)) return error;

  std::string code = ErrorCode(error);
  if (code.empty() || scanner.Reveals(code)) code = "ErrorWithheld";
  return ErrorResponse(
      protocol, error.status, code,
      absl::StrCat("AWS answered ", error.status, " ", code,
                   "; Sandy withheld the text because it ",
                   encoded ? "is compressed, and could quote" : "quotes",
                   " the real credentials. Check that they are valid and have not expired"));
}

}  // namespace sandy::gateway

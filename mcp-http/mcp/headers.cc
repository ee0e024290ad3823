#include "mcp-http/mcp/headers.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "lib/mcp/revision.h"

namespace sandy::front {
namespace {

std::string MediaType(absl::string_view value) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(value.substr(0, value.find(';'))));
}

// A value that a header cannot hold is sent as "=?base64?...?=".
std::string DecodeMirrored(absl::string_view value) {
  absl::string_view inner = value;
  std::string decoded;
  const bool is_encoded = absl::ConsumePrefix(&inner, "=?base64?") &&
                          absl::ConsumeSuffix(&inner, "?=") &&
                          absl::Base64Unescape(inner, &decoded);
  return is_encoded ? decoded : std::string(value);
}

const mcp::Json& RevisionInBody(const mcp::Json& message) {
  return mcp::Member(mcp::Member(mcp::Member(message, "params"), "_meta"), mcp::kRevisionKey);
}

}  // namespace

bool IsStatelessMessage(const http::Request& request, const mcp::Json& message) {
  const auto is_stateless = [](const std::string& name) {
    return IsStateless(mcp::ParseRevision(name).value_or(mcp::Revision::k20260728));
  };
  const mcp::Json& named = RevisionInBody(message);
  const std::string header = request.Header("mcp-protocol-version");
  return (named.is_string() && is_stateless(named)) || (!header.empty() && is_stateless(header));
}

bool NamesUnknownRevision(const http::Request& request, const mcp::Json& message) {
  const std::string header = request.Header("mcp-protocol-version");
  return !header.empty() && !mcp::ParseRevision(header) && RevisionInBody(message).is_null() &&
         mcp::Member(message, "method") != "initialize";
}

absl::Status CheckMirroredHeaders(const http::Request& request, const mcp::Json& message) {
  const auto check = [&](const char* header, const mcp::Json& value) {
    // A body that lacks the value has an error of its own coming.
    if (!value.is_string() ||
        value == DecodeMirrored(request.Header(absl::AsciiStrToLower(header))))
      return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("the ", header, " header is missing, or differs from the body"));
  };
  if (RevisionInBody(message).is_null()) return absl::OkStatus();
  const mcp::Json& method = mcp::Member(message, "method");
  const mcp::Json& params = mcp::Member(message, "params");
  RETURN_IF_ERROR(check("MCP-Protocol-Version", RevisionInBody(message)));
  RETURN_IF_ERROR(check("Mcp-Method", method));
  if (method == "resources/read") return check("Mcp-Name", mcp::Member(params, "uri"));
  if (method == "tools/call") return check("Mcp-Name", mcp::Member(params, "name"));
  return absl::OkStatus();
}

int StatelessStatusOf(const mcp::Json& response) {
  const mcp::Json& code = mcp::Member(mcp::Member(response, "error"), "code");
  if (code.is_null()) return 200;
  return code == mcp::kMethodNotFound ? 404 : 400;
}

bool Accepts(const http::Request& request, absl::string_view type) {
  const std::string header = request.Header("accept");
  for (const absl::string_view entry : absl::StrSplit(header, ',')) {
    const std::string range = MediaType(entry);
    if (range == type || range == "*/*" ||
        range == absl::StrCat(type.substr(0, type.find('/')), "/*")) {
      return true;
    }
  }
  return header.empty();
}

bool HasJsonBody(const http::Request& request) {
  return MediaType(request.Header("content-type")) == "application/json";
}

}  // namespace sandy::front

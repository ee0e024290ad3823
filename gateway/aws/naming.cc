#include "gateway/aws/naming.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "gateway/aws/routing.h"

namespace sandy::gateway {
namespace {

constexpr absl::string_view kForm = "application/x-www-form-urlencoded";

bool Speaks(const Endpoint& endpoint, Protocol protocol) {
  return std::ranges::any_of(endpoint.apis,
                             [&](const Api* api) { return api->protocol == protocol; });
}

// Returns `name` if one of the endpoint's APIs has that operation, or else an empty string. An
// empty `target` matches any API.
std::string Known(const Endpoint& endpoint, absl::string_view target, absl::string_view name) {
  std::string operation(name);
  const bool known = std::ranges::any_of(endpoint.apis, [&](const Api* api) {
    return (target.empty() || api->target == target) && api->operations().names.contains(operation);
  });
  return known ? operation : "";
}

// Finds the Action parameter of a query request, and rejects a request that has more than one.
class ActionFinder {
 public:
  absl::Status Add(absl::string_view key, absl::string_view value) {
    // No SDK sends other characters, and a server might trim or decode them away.
    if (!std::ranges::all_of(key, [](char c) { return absl::ascii_isalnum(c) || c == '.'; })) {
      return Ambiguous("a parameter's name holds more than letters, digits and dots");
    }
    if (!SelectsOperation(key)) return absl::OkStatus();
    if (key != "Action" || action_) return Ambiguous("it must have exactly one Action");
    action_ = value;
    return absl::OkStatus();
  }

  absl::string_view action() const { return action_.value_or(""); }

 private:
  std::optional<absl::string_view> action_;
};

// Some clients of SQS post to the queue's URL, whose account the ownership check then finds.
bool IsQueryPath(const Endpoint& endpoint, const std::string& path) {
  static constexpr LazyRE2 kQueue = {R"(/\d{12}/[\w-]+(\.fifo)?)"};
  return path == "/" || (endpoint.api().service == "sqs" && RE2::FullMatch(path, *kQueue));
}

absl::StatusOr<std::string> NameQuery(const Endpoint& endpoint, const Request& request) {
  const bool plain_form = request.method == "POST" && MediaType(request.headers) == kForm &&
                          !absl::StrContains(request.body, ';');
  if (!IsQueryPath(endpoint, request.path) || request.headers.Has("content-encoding") ||
      (!request.body.empty() && !plain_form)) {
    return Ambiguous("this service takes a query, or an uncompressed form, at the path \"/\"");
  }
  // A form in another character set would hide its keys from the search below.
  const std::string type = absl::AsciiStrToLower(request.headers.Get("content-type"));
  if (!request.body.empty() && type != kForm && type != absl::StrCat(kForm, "; charset=utf-8")) {
    return Ambiguous("its form is not plain UTF-8");
  }
  ActionFinder finder;
  for (const auto& [key, value] : request.query) RETURN_IF_ERROR(finder.Add(key, value));
  for (const absl::string_view member : absl::StrSplit(request.body, '&')) {
    const std::pair<absl::string_view, absl::string_view> parts =
        absl::StrSplit(member, absl::MaxSplits('=', 1));
    RETURN_IF_ERROR(finder.Add(parts.first, parts.second));
  }
  return Known(endpoint, "", finder.action());
}

absl::StatusOr<std::string> NameJson(const Endpoint& endpoint, const Request& request) {
  const std::string type = MediaType(request.headers);
  const absl::string_view encoding = request.headers.Get("content-encoding");
  if (request.method != "POST" || request.path != "/" || !request.query.empty() ||
      (type != "application/x-amz-json-1.0" && type != "application/x-amz-json-1.1") ||
      (!encoding.empty() && encoding != "gzip")) {
    return Ambiguous("this service takes a POST of application/x-amz-json to \"/\", with no query");
  }
  const absl::string_view target = request.headers.Get("x-amz-target");
  const size_t dot = target.rfind('.');
  if (dot == 0 || dot == target.npos) return "";
  return Known(endpoint, target.substr(0, dot), target.substr(dot + 1));
}

absl::StatusOr<std::string> NameCbor(const Endpoint& endpoint, const Request& request) {
  const std::vector<absl::string_view> parts = absl::StrSplit(request.path, '/');
  if (request.method != "POST" || parts.size() != 5 || parts[1] != "service" || parts[2].empty() ||
      parts[3] != "operation" || !request.query.empty() ||
      (!request.body.empty() && MediaType(request.headers) != "application/cbor")) {
    return Ambiguous("a CBOR call is a POST to /service/NAME/operation/NAME, with no query");
  }
  return Known(endpoint, parts[2], parts[4]);
}

}  // namespace

Protocol ProtocolOf(const Endpoint& endpoint, const Request& request) {
  // Services move from JSON to CBOR on the same hosts, and a client may choose either.
  if (Speaks(endpoint, Protocol::kJson) || Speaks(endpoint, Protocol::kCbor)) {
    if (request.headers.Get("smithy-protocol") == "rpc-v2-cbor") return Protocol::kCbor;
    if (request.headers.Has("x-amz-target")) return Protocol::kJson;
  }
  // Older clients of SQS and CloudWatch send queries. SES has a query API and a REST API.
  const bool speaks_rest = Speaks(endpoint, Protocol::kRestJson);
  if (Speaks(endpoint, Protocol::kQuery) && (request.path == "/" || !speaks_rest)) {
    return Protocol::kQuery;
  }
  if (speaks_rest) return Protocol::kRestJson;
  return endpoint.api().protocol;
}

absl::StatusOr<std::string> NameOperation(const Endpoint& endpoint, const Request& request) {
  const Protocol protocol = ProtocolOf(endpoint, request);
  if ((protocol != Protocol::kJson && request.headers.Has("x-amz-target")) ||
      (protocol != Protocol::kCbor && request.headers.Has("smithy-protocol"))) {
    return Ambiguous("its X-Amz-Target or Smithy-Protocol header belongs to another protocol");
  }
  switch (protocol) {
    case Protocol::kQuery:
    case Protocol::kEc2:
      return NameQuery(endpoint, request);
    case Protocol::kJson:
      return NameJson(endpoint, request);
    case Protocol::kCbor:
      return NameCbor(endpoint, request);
    case Protocol::kRestJson:
    case Protocol::kRestXml:
      if (MediaType(request.headers) == kForm)
        return Ambiguous("it sends a form to a REST service");
      return NameRoute(endpoint, request);
    case Protocol::kS3:
      return NameRoute(endpoint, request);
  }
  return "";
}

}  // namespace sandy::gateway

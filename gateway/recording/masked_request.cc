#include "gateway/recording/masked_request.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "gateway/aws/documents.h"
#include "gateway/filters/mask_filter.h"
#include "gateway/limits.h"
#include "gateway/recording/parameter_key.h"
#include "lib/base/text.h"
#include "lib/masking/mask.h"

namespace sandy::gateway {
namespace {

// clang-format off
constexpr auto kUnkeptNames = std::to_array<absl::string_view>({
    // Credentials and signatures.
    "authorization", "proxy-authorization", "cookie", "x-amz-security-token", "x-amz-s3session-token",
    "x-amz-signature", "x-amz-credential", "x-amz-algorithm", "x-amz-signedheaders", "x-amz-expires",
    // Digests of what was not masked, against which a guess could be tested.
    "content-md5", "x-amz-content-sha256", "x-amz-checksum-crc32", "x-amz-checksum-crc32c",
    "x-amz-checksum-crc64nvme", "x-amz-checksum-sha1", "x-amz-checksum-sha256",
    // What depends on the moment, the attempt or the client's version.
    "x-amz-date", "amz-sdk-invocation-id", "amz-sdk-request", "user-agent", "x-amz-user-agent",
    "x-amzn-trace-id", "kubectl-command", "kubectl-session", kIdentityHeader});
// These have other meanings in a query.
constexpr auto kUnkeptHeaders = std::to_array<absl::string_view>({
    "host", "date", "connection", "expect", "content-length", "transfer-encoding", "accept-encoding",
    "traceparent", "tracestate", "x-request-id"});
// clang-format on

bool IsUnkept(absl::string_view name) {
  return std::ranges::any_of(
      kUnkeptNames, [name](absl::string_view one) { return absl::EqualsIgnoreCase(name, one); });
}

// Escapes only what would make a line ambiguous or unprintable, so that a query stays readable.
void AppendEscaped(absl::string_view text, absl::string_view special, std::string& out) {
  for (const char c : text) {
    if (absl::ascii_isgraph(c) && !absl::StrContains(special, c)) {
      out += c;
    } else {
      out += PercentEncode({&c, 1});
    }
  }
}

void AppendParameters(const Query& parameters, std::string& out) {
  for (const Parameter& parameter : parameters) {
    if (&parameter != parameters.data()) out += '&';
    AppendEscaped(parameter.key, "%&+#=", out);
    out += '=';
    AppendEscaped(parameter.value, "%&+#", out);
  }
}

std::string IdentityOf(const Intent& intent) {
  const AwsCall& call = intent.aws();
  if (!call.assumed_role_arn().empty()) return "role " + call.assumed_role_arn();
  if (intent.has_aws()) return call.profile().empty() ? "unnamed" : "profile " + call.profile();
  const std::string& context = intent.kubernetes().context();
  return context.empty() ? "" : "context " + context;
}

std::optional<Query> ParseForm(absl::string_view text) {
  return ParseQuery(absl::StrReplaceAll(text, {{"+", " "}}));
}

// curl calls any body a form, unless it is told otherwise.
bool HasPlainKey(const Parameter& parameter) {
  return std::ranges::all_of(parameter.key, [](char c) {
    return absl::ascii_isalnum(c) || absl::StrContains("._-[]", c);
  });
}

std::optional<std::string> CborAsJson(absl::string_view cbor) {
  using nlohmann::json;
  // The library recurses, so the depth is checked first.
  if (!ReadCbor(cbor, [](const Field&) {}).ok()) return std::nullopt;
  const json document =
      json::from_cbor(cbor.begin(), cbor.end(), /*strict=*/true,
                      /*allow_exceptions=*/false, json::cbor_tag_handler_t::ignore);
  if (document.is_discarded()) return std::nullopt;
  return document.dump(-1, ' ', /*ensure_ascii=*/false, json::error_handler_t::replace);
}

class RequestMasker {
 public:
  RequestMasker(const Intent& intent, masking::Rules& rules)
      : intent_(intent), rules_(rules), values_(rules, {}) {}

  std::string Origin(const ServerAddress& server) {
    return (server.tls ? "https://" : "http://") +
           Value(server.HostHeader(), masking::NameKind::kPlain);
  }

  // With the host, because that is how a webhook's secret path is recognised.
  std::string Path(const std::string& host, absl::string_view sent) {
    const std::string url = host + PercentDecode(sent).value_or(std::string(sent));
    const std::string masked = Value(url, masking::NameKind::kPlain);
    std::string path;
    if (masked == url) {
      AppendEscaped(sent, "", path);
    } else if (absl::StartsWith(masked, host + "/")) {
      AppendEscaped(absl::ClippedSubstr(masked, host.size()), "%?#", path);
    } else {
      path = absl::StrCat("/", masking::kMask);
    }
    return path;
  }

  Query SortedQuery(absl::string_view text) {
    Query query = (intent_.has_aws() ? ParseQuery(text) : ParseForm(text)).value_or(Query());
    std::erase_if(query, [](const Parameter& one) { return IsUnkept(one.key); });
    std::ranges::stable_sort(query, {}, &Parameter::key);
    return Parameters(std::move(query));
  }

  Headers SortedHeaders(const Headers& sent) {
    std::vector<const Header*> sorted;
    for (const Header& header : sent) {
      if (!IsUnkept(header.name) && std::ranges::count(kUnkeptHeaders, header.name) == 0) {
        sorted.push_back(&header);
      }
    }
    std::ranges::stable_sort(sorted, {}, &Header::name);
    Headers kept;
    if (const std::string identity = IdentityOf(intent_); !identity.empty()) {
      kept.Add(kIdentityHeader, Printable(identity));
    }
    for (const Header* header : sorted) {
      const bool is_key = absl::EndsWith(header->name, "-customer-key");  // It encrypts an object.
      kept.Add(header->name,
               Value(header->value, is_key ? masking::NameKind::kAlways : KindOf(header->name)));
    }
    return kept;
  }

  // False if it is not text, and so cannot be searched for secrets.
  bool AddBody(const Headers& headers, BodyStart body, MaskedRequest& request) {
    std::string text(body.bytes);
    if (headers.Get("content-encoding") == "gzip") {
      text = Gunzip(text, kMaxKeptRequestBytes).value_or("");
    }
    const std::string type = MediaType(headers);
    if (type == "application/cbor") text = CborAsJson(text).value_or("");
    if (text.empty() || absl::StrContains(text, '\0')) return false;

    if (type == "application/x-www-form-urlencoded") {
      // The last parameter may have been cut short, and then its secret might not be recognised.
      std::optional<Query> form = ParseForm(
          absl::string_view(text).substr(0, body.is_whole ? text.size() : text.rfind('&') + 1));
      if (form && std::ranges::all_of(*form, HasPlainKey) && absl::StrContains(text, '=')) {
        request.form = Parameters(*std::move(form));
        return true;
      }
    }
    // A service's schema gives a field the same name in a request as in a reply.
    MaskFilter filter(rules_, {.form = {.fields = FormOfReply(intent_).fields}});
    if (!filter.Apply(text, body.is_whole).ok() || filter.is_binary()) return false;
    request.body = std::move(text);
    return true;
  }

 private:
  masking::NameKind KindOf(absl::string_view name) {
    const masking::Field field = rules_.FieldNamed(name);
    return field.is_page_token ? masking::NameKind::kExempt : field.kind;
  }

  std::string Value(const std::string& value, masking::NameKind kind) {
    const masking::ValueMasker::Context context = {.kind = kind};
    if (!values_.MayHoldSecret(value, context)) return value;
    return values_.Mask(value, context).value_or(value);
  }

  // What the service's schema says of a parameter, which has the same name as in a reply.
  std::optional<masking::NameKind> SchemaKind(const ParameterKey& key) {
    if (!fields_) fields_ = FormOfReply(intent_).fields;
    const absl::string_view holder = SplitParameterKey(absl::StripSuffix(key.parent, ".")).name;
    for (const masking::FieldRule& rule : *fields_) {
      if (rule.kind != masking::NameKind::kUnknown && rule.name == key.name &&
          (rule.parent.empty() || rule.parent == holder)) {
        return rule.kind;
      }
    }
    return std::nullopt;
  }

  // "Tags.1.Value" is judged by the value of "Tags.1.Key", which may come before or after it.
  Query Parameters(Query parameters) {
    using Role = masking::Field::Role;
    std::map<std::string, masking::NameKind, std::less<>> pairs;
    for (const auto& [key, value] : parameters) {
      const ParameterKey parts = SplitParameterKey(key);
      if (rules_.FieldNamed(parts.name).role == Role::kName) {
        pairs[std::string(parts.parent)] = rules_.finder().Classify(value);
      }
    }
    for (auto& [key, value] : parameters) {
      const ParameterKey parts = SplitParameterKey(key);
      const Role role = rules_.FieldNamed(parts.name).role;
      const auto pair = pairs.find(std::string(parts.parent));
      const bool is_paired = role == Role::kValue && pair != pairs.end();
      value =
          Value(value, SchemaKind(parts).value_or(is_paired ? pair->second : KindOf(parts.name)));
      key = Value(key, masking::NameKind::kPlain);
    }
    return parameters;
  }

  const Intent& intent_;
  masking::Rules& rules_;
  masking::ValueMasker values_;
  std::optional<std::span<const masking::FieldRule>> fields_;
};

}  // namespace

std::string MaskedRequest::Text() const {
  std::string text = absl::StrCat(method, " ", origin, path, query.empty() ? "" : "?");
  AppendParameters(query, text);
  for (const auto& [name, value] : headers) absl::StrAppend(&text, "\n", name, ": ", value);
  text += "\n\n";
  AppendParameters(form, text);
  text += body;
  if (!omission.empty()) {
    absl::StrAppend(&text, absl::EndsWith(text, "\n") ? "" : "\n", "[", omission, "]");
  }
  // Each run has other placeholders. See lib/base/placeholder.h.
  if (absl::StrContains(text, "sandy-placeholder-") || absl::StrContains(text, "ASIASANDY")) {
    static const RE2 placeholder("sandy-placeholder-[0-9a-f]+|ASIASANDY[0-9A-F]+", RE2::Latin1);
    RE2::GlobalReplace(&text, placeholder, "[placeholder]");
  }
  return ToValidUtf8(text);
}

MaskedRequest MaskRequest(const Intent& intent, const ServerAddress& server, const Head& head,
                          BodyStart body, masking::Rules& rules) {
  RequestMasker masker(intent, rules);
  MaskedRequest request = {.method = head.method,
                           .origin = masker.Origin(server),
                           .path = masker.Path(server.host, head.path()),
                           .query = masker.SortedQuery(head.query()),
                           .headers = masker.SortedHeaders(head.headers)};
  if (body.is_whole && body.bytes.empty()) return request;

  // How much more than this has been read depends on how the bytes happened to arrive.
  const bool is_long = head.content_length.value_or(body.bytes.size()) > kMaxKeptRequestBytes;
  if (is_long || !body.is_whole) body = {body.bytes.substr(0, kKeptUploadStartBytes), false};
  if (intent.kubernetes().resource() == "secrets") {
    // A patch can put a Secret's value under any name.
    request.omission = "not kept: the body of a Secret";
  } else if (!body.bytes.empty() && !masker.AddBody(head.headers, body, request)) {
    request.omission = "not kept: a body that is not text";
  } else if (!body.is_whole) {
    request.omission = head.content_length
                           ? absl::StrCat("not kept: the rest of ", *head.content_length, " bytes")
                           : "not kept: the rest of the body";
  }
  return request;
}

}  // namespace sandy::gateway

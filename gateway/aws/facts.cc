#include "gateway/aws/facts.h"

#include <set>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "gateway/aws/data_parameters.h"
#include "gateway/aws/naming.h"
#include "gateway/aws/owner_names.h"
#include "gateway/aws/parameters.h"
#include "gateway/aws/queries.h"
#include "gateway/http/uri.h"
#include "lib/base/crypto.h"

namespace sandy::gateway {
namespace {

// These three take names as FieldName gives them.

bool HoldsAccount(absl::string_view name) {
  return absl::StrContains(name, "account") || absl::StrContains(name, "owner") ||
         absl::StrContains(name, "registryid") || absl::EndsWith(name, "catalogid");
}

// Vector and table buckets are excluded, because their names are scoped to one account.
bool HoldsBucket(absl::string_view name) {
  return (absl::EndsWith(name, "bucket") || absl::EndsWith(name, "bucketname")) &&
         !absl::StrContains(name, "vectorbucket") && !absl::StrContains(name, "tablebucket");
}

bool HoldsQuery(absl::string_view name) {
  return absl::EndsWith(name, "query") || name == "querystring" || name == "querystatement";
}

class FactFinder {
 public:
  FactFinder(const std::string& service, const std::string& action)
      : service_(service), data_(action) {}

  void AddAddress(const Endpoint& endpoint, absl::string_view host, const Request& request) {
    if (endpoint.api().protocol != Protocol::kS3) {
      names_.AddAccount(host.substr(0, host.find('.')));
    } else if (absl::StrContains(host, ".s3-accesspoint")) {
      names_.AddAccessPointHost(endpoint.bucket);
    } else {
      names_.AddBucketName(AddressedBucket(endpoint, request));
    }
  }

  void AddField(const Field& field) {
    if (!field.is_key) AddOption(field);
    if (data_.IsData(field.path)) return;
    if (field.is_key) return names_.AddText(field.value);
    const absl::string_view name = field.name();
    if (name == "xamzcopysource") return names_.AddCopySource(field.value);
    if (HoldsQuery(name)) {
      if (service_ == "athena") names_.AddS3Locations(field.value);
      return names_.AddQuerySources(field.value);
    }
    names_.AddText(field.value);
    AddByName(name, field.value);
  }

  absl::StatusOr<AwsCall> Finish() {
    if (names_.too_many()) {
      return absl::InvalidArgumentError(
          absl::StrCat("the request names more than ", OwnerNames::kMaxAccounts, " accounts or ",
                       OwnerNames::kMaxBuckets, " buckets; split it into smaller ones"));
    }
    if (names_.unclear()) options_.insert(AwsCall::OUTSIDE_NAME);
    AwsCall call;
    for (const std::string& account : names_.accounts()) call.add_named_accounts(account);
    for (const auto& [name, owner] : names_.buckets()) {
      Bucket& bucket = *call.add_buckets();
      bucket.set_name(name);
      bucket.set_owner(owner);
    }
    for (const AwsCall::Option option : options_) call.add_options(option);
    return call;
  }

 private:
  void AddOption(const Field& field) {
    const absl::string_view name = field.name();
    // Servers differ in what they accept as true, so anything but "false" counts as true.
    if (field.value == "false") return;
    if (service_ == "logs" && (name == "unmask" || (HoldsQuery(name) && Unmasks(field.value)))) {
      options_.insert(AwsCall::UNMASK);
    }
    if (service_ == "ssm" && name == "withdecryption") options_.insert(AwsCall::WITH_DECRYPTION);
    if (service_ == "cloudtrail" && name == "deliverys3uri") {
      options_.insert(AwsCall::DELIVERS_RESULT);
    }
    if (service_ == "cloudwatch" && (name == "expression" || name == "metricwidget") &&
        CallsLambda(field.value)) {
      options_.insert(AwsCall::INVOKES_FUNCTION);
    }
    if (name == "xamzrequestpayer") options_.insert(AwsCall::REQUESTER_PAYS);
  }

  // Matches the word "unmask" without requiring a bracket after it. Logs Insights has three query
  // languages, each with its own way to put a comment or a quote between a function's name and its
  // bracket.
  static bool Unmasks(absl::string_view query) {
    const std::string text = absl::AsciiStrToLower(query);
    constexpr absl::string_view kWord = "unmask";
    for (size_t at = text.find(kWord.data()); at != text.npos; at = text.find(kWord.data(), ++at)) {
      if (!absl::ascii_isalpha(text[at + kWord.size()])) return true;
    }
    return false;
  }

  // A namespace such as SCHEMA("AWS/Lambda") has the word too, but no bracket after it. A widget is
  // JSON, where an escape could hide either.
  static bool CallsLambda(absl::string_view expression) {
    std::string text = absl::AsciiStrToLower(expression);
    std::erase_if(text, absl::ascii_isspace);
    for (const char* form :
         {"lambda(", "lambda\\n", "lambda\\r", "lambda\\t", "\\u002", "\\u004", "\\u006"}) {
      if (absl::StrContains(text, form)) return true;
    }
    return false;
  }

  void AddByName(absl::string_view name, absl::string_view value) {
    if (HoldsAccount(name) && !data_.IsAccountFilter(name)) names_.AddAccount(value);
    // Lightsail looks for a bucket only among the caller's own, which S3 does not list.
    if (HoldsBucket(name) && service_ != "lightsail") names_.AddBucket(value);
    if (service_ == "lambda") names_.AddPartialArn(value);
    if (service_ == "sqs" && name == "queueurl") names_.AddQueueUrl(value);
    const bool is_fetched = absl::EndsWith(name, "templateurl") ||
                            (service_ == "cloudformation" && absl::EndsWith(name, "url"));
    if (is_fetched && !names_.AddObjectUrl(value)) options_.insert(AwsCall::FETCHES_URL);
  }

  const std::string& service_;
  const DataParameters data_;
  OwnerNames names_;
  std::set<AwsCall::Option> options_;
};

std::string ObjectDigest(const Endpoint& endpoint, const Request& request) {
  const std::string location =
      endpoint.bucket.empty() ? request.path : absl::StrCat("/", endpoint.bucket, request.path);
  return Sha256Hex(PercentDecode(location).value_or(location));
}

}  // namespace

absl::StatusOr<AwsCall> FindFacts(const Endpoint& endpoint, absl::string_view host,
                                  const std::string& operation, const Request& request) {
  const Protocol protocol = ProtocolOf(endpoint, request);
  const std::string action = absl::StrCat(endpoint.api().service, ":", operation);
  FactFinder finder(endpoint.api().service, action);
  finder.AddAddress(endpoint, host, request);
  RETURN_IF_ERROR(ReadParameters(protocol, action, request,
                                 [&finder](const Field& field) { finder.AddField(field); }));
  ASSIGN_OR_RETURN(AwsCall call, finder.Finish());
  call.set_stopped_query(StoppedQuery(protocol, action, request));
  if (protocol == Protocol::kS3) call.set_object_sha256(ObjectDigest(endpoint, request));
  return call;
}

std::string AddressedBucket(const Endpoint& endpoint, const Request& request) {
  if (endpoint.api().protocol != Protocol::kS3) return "";
  if (!endpoint.bucket.empty()) return endpoint.bucket;
  return request.path.substr(1, request.path.find('/', 1) - 1);
}

std::string CopiedBucket(const Request& request) {
  if (!request.headers.Has("x-amz-copy-source")) return "";
  OwnerNames names;
  names.AddCopySource(request.headers.Get("x-amz-copy-source"));
  return names.buckets().empty() || !names.accounts().empty() ? "" : names.buckets().begin()->first;
}

}  // namespace sandy::gateway

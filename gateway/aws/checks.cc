#include "gateway/aws/checks.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "gateway/aws/documents.h"
#include "gateway/aws/errors.h"
#include "gateway/aws/headers.h"
#include "gateway/aws/ownership.h"
#include "lib/base/aws_hosts.h"
#include "lib/base/crypto.h"
#include "lib/base/names.h"

namespace sandy::gateway {

struct OwnershipChecks::Check {
  std::string service;
  std::string operation;
  std::string region;
  std::string bucket;
  Request request;
};

namespace {

constexpr size_t kMaxReplyBytes = 4 * kMiB;
// Together these cover the 10,000 buckets that an account may have by default.
constexpr int kMaxPages = 10;
constexpr const char* kPageSize = "1000";

std::string DescribeReply(absl::string_view action, const Identity& identity,
                          const Response& reply) {
  const std::string code = ErrorCode(reply);
  const bool shown = !code.empty() && !identity.real->scanner.Reveals(code);
  return absl::StrCat(action, " answered ", reply.status, shown ? " " + code : "");
}

absl::Status NotUnderstood(absl::string_view action) {
  return absl::UnavailableError(absl::StrCat("the reply to ", action, " was not understood"));
}

absl::StatusOr<std::string> AccountIn(const Identity& identity, const Response& reply) {
  constexpr absl::string_view kAction = "sts:GetCallerIdentity";
  if (reply.status != 200) return absl::UnavailableError(DescribeReply(kAction, identity, reply));
  std::string account;
  const absl::Status read = ReadXml(reply.body, [&](const Field& field) {
    if (field.name() == "account") absl::StrAppend(&account, field.value);
  });
  if (!read.ok() || account.size() != 12 || !std::ranges::all_of(account, absl::ascii_isdigit)) {
    return NotUnderstood(kAction);
  }
  return account;
}

// Adds one page to `list`, and gives the token of the next, or an empty one.
absl::StatusOr<std::string> AddPage(const Identity& identity, const Response& reply,
                                    BucketList& list) {
  constexpr absl::string_view kAction = "s3:ListBuckets";
  if (reply.status == 403) {
    list.gap = DescribeReply(kAction, identity, reply);
    return "";
  }
  if (reply.status != 200) return absl::UnavailableError(DescribeReply(kAction, identity, reply));
  std::string token;
  const absl::Status read = ReadXml(reply.body, [&](const Field& field) {
    const size_t depth = field.path.size();
    if (field.name() == "continuationtoken") token = std::string(field.value);
    if (field.name() == "name" && depth >= 2 && field.path[depth - 2] == "bucket") {
      list.names.emplace_back(field.value);
    }
  });
  if (!read.ok()) return NotUnderstood(kAction);
  return token;
}

}  // namespace

Task<absl::StatusOr<std::string>> OwnershipChecks::GetAccount(const Identity& identity) {
  Check check = {.service = "sts", .operation = "GetCallerIdentity", .region = region_};
  check.request.method = "POST";
  check.request.path = "/";
  check.request.body = "Action=GetCallerIdentity&Version=2011-06-15";
  check.request.headers.Add("content-type", "application/x-www-form-urlencoded");
  check.request.headers.Add("content-length", absl::StrCat(check.request.body.size()));
  const absl::StatusOr<Response> reply = co_await SendWithRetry(identity, check);
  CO_RETURN_IF_ERROR(reply.status());
  co_return AccountIn(identity, *reply);
}

Task<absl::StatusOr<BucketList>> OwnershipChecks::ListBuckets(const Identity& identity) {
  Check check = {.service = "s3", .operation = "ListBuckets", .region = region_};
  check.request.method = "GET";
  check.request.path = "/";
  check.request.query.push_back({"max-buckets", kPageSize});
  BucketList list;
  for (int page = 0; page < kMaxPages; ++page) {
    const absl::StatusOr<Response> reply = co_await SendWithRetry(identity, check);
    CO_RETURN_IF_ERROR(reply.status());
    const absl::StatusOr<std::string> token = AddPage(identity, *reply, list);
    CO_RETURN_IF_ERROR(token.status());
    if (token->empty()) co_return list;
    check.request.query.resize(1);
    check.request.query.push_back({"continuation-token", *token});
  }
  list.gap = absl::StrCat("s3:ListBuckets has more than ", kMaxPages, " pages");
  co_return list;
}

Task<absl::Status> OwnershipChecks::HeadBucket(const Identity& identity, const std::string& bucket,
                                               const std::string& account) {
  Check check = {.service = "s3", .operation = "HeadBucket", .region = region_, .bucket = bucket};
  check.request.method = "HEAD";
  check.request.path = "/" + PercentEncode(bucket);
  check.request.headers.Add("x-amz-expected-bucket-owner", account);
  absl::StatusOr<Response> reply = co_await Send(identity, check);
  CO_RETURN_IF_ERROR(reply.status());

  // Only the bucket's own region can answer. Any other names that region.
  const std::string region(reply->headers.Get("x-amz-bucket-region"));
  const bool elsewhere = reply->status == 301 || reply->status == 307 || reply->status == 400;
  if (elsewhere && region != region_ && Region::Parse(region).ok()) {
    check.region = region;
    reply = co_await Send(identity, check);
    CO_RETURN_IF_ERROR(reply.status());
  }
  if (reply->status == 200) co_return absl::OkStatus();
  const std::string answer = DescribeReply("s3:HeadBucket", identity, *reply);
  if (reply->status >= 500) co_return absl::UnavailableError(answer);
  co_return absl::PermissionDeniedError(answer);
}

// Retries a transient failure once. Otherwise the script's request would be refused, and its SDK
// does not retry refusals.
Task<absl::StatusOr<Response>> OwnershipChecks::SendWithRetry(const Identity& identity,
                                                              const Check& check) {
  absl::StatusOr<Response> reply = co_await Send(identity, check);
  const bool may_pass = reply.ok() ? reply->status >= 500 : absl::IsUnavailable(reply.status());
  if (may_pass) reply = co_await Send(identity, check);
  co_return reply;
}

// Like an SDK, resends a request that may have been refused because of clock skew.
Task<absl::StatusOr<Response>> OwnershipChecks::Send(const Identity& identity, const Check& check) {
  const absl::Duration offset = run_.aws_clock().Offset();
  absl::StatusOr<Response> reply = co_await SendOnce(identity, check);
  const bool refused = reply.ok() && reply->status / 100 == 4;
  if (refused && run_.aws_clock().Offset() != offset) reply = co_await SendOnce(identity, check);
  co_return reply;
}

Task<absl::StatusOr<Response>> OwnershipChecks::SendOnce(const Identity& identity,
                                                         const Check& check) {
  if (run_.ownership().closed) co_return absl::CancelledError("the run has ended");
  Request request = check.request;
  const std::string host = AwsHost(check.service, check.region);
  Intent intent;
  intent.set_run_id(run_.id());
  intent.set_kind(Intent::REQUEST);
  intent.set_host(host);
  intent.set_method(request.method);
  intent.set_path(request.path);
  AwsCall& call = *intent.mutable_aws();
  call.set_service(check.service);
  call.set_operation(check.operation);
  call.set_region(check.region);
  call.set_profile(identity.profile);
  call.set_account_id(identity.account_id);
  call.set_assumed_role_arn(identity.assumed_role_arn);
  call.set_signer_account(ConfirmedAccountOf(run_, identity));
  call.set_ownership_check(true);
  if (!check.bucket.empty()) call.add_buckets()->set_name(check.bucket);
  Task<Verdict> question = run_.shared().daemon.Ask(std::move(intent));
  const Verdict verdict = co_await std::move(question);
  if (!verdict.allowed()) co_return absl::FailedPreconditionError(verdict.reason());

  const bool s3 = check.service == "s3";
  request.headers.Add("host", host);
  if (s3) request.headers.Add("x-amz-content-sha256", Sha256Hex(request.body));
  KeepAwsHeaders(s3 ? Protocol::kS3 : Protocol::kQuery, request);
  const Authorization scope = {.region = check.region, .signing_name = check.service};
  const absl::Time signed_at = run_.aws_clock().Now();
  Resign(request, scope, /*raw_path=*/s3, identity.real->keys, signed_at);
  Response reply;
  const absl::Status outcome = co_await Transfer(request, reply);
  run_.aws_clock().Learn(reply.headers, signed_at);

  Completion completion;
  completion.set_id(verdict.id());
  completion.set_run_id(run_.id());
  completion.set_status(reply.status);
  completion.set_request_bytes(request.body.size());
  completion.set_response_bytes(reply.body.size());
  completion.set_error(Message(outcome));
  run_.shared().daemon.Complete(std::move(completion));
  if (outcome.ok()) co_return reply;
  const std::string failure = absl::StrCat(check.service, ":", check.operation,
                                           " got no answer from ", host, ": ", outcome.message());
  // Keep the timeout's status code, so that SendWithRetry does not retry and wait a second time.
  if (absl::IsDeadlineExceeded(outcome)) co_return absl::DeadlineExceededError(failure);
  co_return absl::UnavailableError(failure);
}

Task<absl::Status> OwnershipChecks::Transfer(const Request& request, Response& reply) {
  UpstreamRoute route;
  route.upstream = run_.AwsUpstream(std::string(request.headers.Get("host")));
  route.certified_name = route.upstream.host();
  route.shareable = true;
  co_return co_await upstream_connection_.Fetch(route, request, kMaxReplyBytes, reply);
}

}  // namespace sandy::gateway

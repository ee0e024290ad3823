// Handles requests to AWS: verifies the placeholder signature, then re-signs with the real keys.

#include "gateway/destination.h"

#include <absl/strings/str_cat.h>

#include "gateway/approvals/aws_form.h"
#include "gateway/aws/assume_role.h"
#include "gateway/aws/errors.h"
#include "gateway/aws/facts.h"
#include "gateway/aws/headers.h"
#include "gateway/aws/inspected_call.h"
#include "gateway/aws/naming.h"
#include "gateway/aws/ownership.h"
#include "gateway/aws/queries.h"
#include "gateway/run.h"
#include "lib/base/crypto.h"

namespace sandy::gateway {
namespace {

class AwsDestination final : public Destination {
 public:
  AwsDestination(Run& run, const AdmittedServer& site)
      : run_(run),
        host_(site.server.host),
        endpoint_(site.endpoint),
        protocol_(endpoint_.api().protocol) {}

  bool NeedsBody(const Request& request) override {
    endpoint_ = AddressedEndpoint(endpoint_, request);
    protocol_ = ProtocolOf(endpoint_, request);
    return !BodyStreams(endpoint_, request);
  }

  std::string CredentialSource(const Request& request) const override {
    const absl::StatusOr<Authorization> claim = ParseAuthorization(request);
    return run_.identities().SourceOf(claim.ok() ? claim->access_key_id : "");
  }

  absl::Status Inspect(const Request& request) override {
    const absl::StatusOr<Authorization> claim = ParseAuthorization(request);
    const Identity claimed = run_.identities().Find(claim.ok() ? claim->access_key_id : "");
    call_ = InspectCall(endpoint_, request, claimed.placeholder);
    RETURN_IF_ERROR(call_.authorization.status());
    identity_ = claimed;
    absl::Status refusal = identity_.CheckUsable(run_.aws_clock().Earliest());
    if (endpoint_.api().service == "sts" && call_.operation == "AssumeRole") {
      refusal.Update(ReadRequestedRole(request));
    }
    refusal.Update(ReadFacts(request));
    return refusal;
  }

  Task<void> GatherFacts() override {
    DescribeCall(facts_);
    if (run_.confirms_signers()) co_await ConfirmSigner(run_, identity_, facts_);
    if (action_ == "s3:CreateBucket") co_return;  // A new bucket has no owner yet.
    co_await EstablishOwnership(run_, identity_, facts_);
  }

  void Describe(Intent& intent) const override {
    *intent.mutable_aws() = facts_;
    DescribeCall(*intent.mutable_aws());
  }

  Task<absl::StatusOr<std::string>> MakeForm(Request& request) override {
    co_await ConfirmSigner(run_, identity_, facts_);
    const AwsOperation operation = {protocol_, endpoint_.api().signing_name, call_.operation};
    co_return AwsForm({.host = host_}, operation, request);
  }

  absl::StatusOr<UpstreamRoute> Prepare(const Verdict&, Request& request) override {
    KeepAwsHeaders(protocol_, request);
    RETURN_IF_ERROR(ExpectOwner(bucket_, "x-amz-expected-bucket-owner", request));
    RETURN_IF_ERROR(
        ExpectOwner(CopiedBucket(request), "x-amz-source-expected-bucket-owner", request));
    request.headers.Set("accept-encoding", "identity");  // Compressed errors cannot be scanned.
    // The JavaScript SDK always states the hash, and botocore does only for S3. AWS takes either,
    // but without it moto miscomputes the signature of a request that has no body.
    if (!request.headers.Has("x-amz-content-sha256"))
      request.headers.Add("x-amz-content-sha256", Sha256Hex(request.body));
    signed_at_ = run_.aws_clock().Now();
    Resign(request, *call_.authorization, endpoint_.api().signs_raw_path, identity_.real->keys,
           signed_at_);
    const Upstream upstream = run_.AwsUpstream(host_);
    return UpstreamRoute{
        .upstream = upstream, .certified_name = upstream.host(), .shareable = true};
  }

  const SecretScanner& scanner() const override { return identity_.real->scanner; }

  absl::StatusOr<ReplyHandling> ChooseReplyHandling(const Head& reply,
                                                    bool has_body) const override {
    // The SDK sees this Date too, and resends a request that was rejected for clock skew.
    run_.aws_clock().Learn(reply.headers, signed_at_);
    // Noted now, because the script may use the bucket as soon as it has the reply.
    if (reply.status < 300 && (action_ == "s3:CreateBucket" || action_ == "s3:DeleteBucket") &&
        !bucket_.empty()) {
      NoteBucket(run_, identity_, bucket_, /*exists=*/action_ == "s3:CreateBucket");
    }
    const bool held =
        !requested_role_.empty() || StartsQuery(action_) || (reply.status >= 300 && has_body);
    return held ? ReplyHandling::kHold : ReplyHandling::kStream;
  }

  absl::StatusOr<Response> Review(Response reply) override {
    if (reply.status >= 300) return SafeError(scanner(), protocol_, std::move(reply));
    if (requested_role_.empty()) {
      started_query_ = StartedQuery(protocol_, action_, reply.body);
      return reply;
    }
    ASSIGN_OR_RETURN(AssumedRole assumed, TakeAssumedKeys(reply.body, identity_, requested_role_));
    run_.identities().AddAssumed(std::move(assumed.identity), run_.aws_clock().Earliest());
    return std::move(assumed.response);
  }

  void AddToCompletion(Completion& completion) const override {
    completion.set_started_query(started_query_);
  }

  Response Error(int status, absl::string_view message) const override {
    return status == 403 ? RefusalResponse(protocol_, message)
                         : ErrorResponse(protocol_, status, StatusName(status), message);
  }

 private:
  void DescribeCall(AwsCall& call) const {
    call.set_service(endpoint_.api().service);
    call.set_operation(call_.operation);
    call.set_region(call_.region);
    call.set_profile(identity_.profile);
    call.set_account_id(identity_.account_id);
    call.set_assumed_role_arn(identity_.assumed_role_arn);
    call.set_requested_role_arn(requested_role_);
  }

  absl::Status ReadFacts(const Request& request) {
    if (call_.operation.empty()) return absl::OkStatus();  // sandyd refuses it for that.
    action_ = absl::StrCat(endpoint_.api().service, ":", call_.operation);
    bucket_ = AddressedBucket(endpoint_, request);
    ASSIGN_OR_RETURN(facts_, FindFacts(endpoint_, host_, call_.operation, request));
    return absl::OkStatus();
  }

  // Has S3 itself refuse the request if the bucket has changed hands since it was checked.
  absl::Status ExpectOwner(const std::string& name, absl::string_view header,
                           Request& request) const {
    for (const Bucket& bucket : facts_.buckets()) {
      if (bucket.name() != name || bucket.owner().empty()) continue;
      if (request.headers.Has(header) && request.headers.Get(header) != bucket.owner()) {
        return absl::PermissionDeniedError(absl::StrCat("the bucket ", name,
                                                        " belongs to the account ", bucket.owner(),
                                                        ", and the request expects another owner"));
      }
      request.headers.Set(header, bucket.owner());
    }
    return absl::OkStatus();
  }

  absl::Status ReadRequestedRole(const Request& request) {
    if (protocol_ != Protocol::kQuery) {
      return absl::InvalidArgumentError("AssumeRole is supported only in the query protocol");
    }
    ASSIGN_OR_RETURN(requested_role_, RequestedRole(request));
    return absl::OkStatus();
  }

  Run& run_;
  const std::string& host_;
  Endpoint endpoint_;
  Protocol protocol_;
  InspectedCall call_;
  Identity identity_;  // Set only after the signature has been verified.
  std::string requested_role_;
  std::string action_;  // "service:Operation", or empty.
  std::string bucket_;
  AwsCall facts_;
  std::string started_query_;
  absl::Time signed_at_;
};

}  // namespace

std::unique_ptr<Destination> NewAwsDestination(Run& run, const AdmittedServer& site) {
  return std::make_unique<AwsDestination>(run, site);
}

}  // namespace sandy::gateway

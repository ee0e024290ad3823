// Requests under an egress rule, or a `prometheus` or `loki` block. The verdict says where each
// goes, and with what credentials.

#include "gateway/destination.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "gateway/approvals/form.h"
#include "gateway/egress/bound_secrets.h"
#include "gateway/egress/signing.h"
#include "gateway/egress/tenant.h"
#include "gateway/http/http1.h"
#include "gateway/http/path.h"
#include "gateway/run.h"
#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

absl::Status Withheld(absl::string_view why) {
  return absl::UnavailableError(
      absl::StrCat("its reply is withheld because it ", why, " the secret that the policy adds"));
}

absl::Status AddHeaders(const Verdict& verdict, Headers& headers) {
  for (const AddedHeader& header : verdict.headers()) {
    const std::string line = header.name() + header.value();
    if (Printable(line) != line) {
      return absl::InternalError("the policy's inject_header holds control characters");
    }
    headers.Set(absl::AsciiStrToLower(header.name()), header.value());
  }
  return absl::OkStatus();
}

class EgressDestination final : public Destination {
 public:
  EgressDestination(Run& run, const AdmittedServer& site, const Head& head)
      : run_(run),
        admitted_server_(site),
        server_(site.server),
        head_(head),
        path_(CanonicalizePath(head.path(), EncodedSlashes::kKept)),
        placeholders_(FindPlaceholders(head)) {}

  // A signature covers the body, and a form could name a tenant.
  bool NeedsBody(const Request& request) override {
    holds_form_ = IsQueryForm(request);
    return admitted_server_.is_signed || holds_form_;
  }

  std::string CredentialSource(const Request&) const override {
    return admitted_server_.is_signed ? run_.identities().SourceOf("") : "";
  }

  absl::Status Inspect(const Request&) override {
    RETURN_IF_ERROR(path_.status());
    RETURN_IF_ERROR(placeholders_.status());
    return CheckReadHasNoBody(head_);
  }

  void Describe(Intent& intent) const override {
    intent.mutable_egress()->set_port(server_.port);
    intent.mutable_egress()->set_tls(server_.tls);
    if (path_.ok()) intent.set_path(*path_);
    if (!placeholders_.ok()) return;
    for (const std::string& found : *placeholders_)
      intent.mutable_egress()->add_placeholders(found);
  }

  Task<absl::StatusOr<std::string>> MakeForm(Request& request) override {
    SetTarget(request);
    co_return EgressForm(server_, request);
  }

  absl::StatusOr<UpstreamRoute> Prepare(const Verdict& verdict, Request& request) override {
    if (!verdict.has_upstream()) return absl::InternalError("sandyd named no upstream");
    SetTarget(request);
    const absl::Status added = AddTenantAndCredentials(verdict, request);
    refused_ = absl::IsPermissionDenied(added);
    RETURN_IF_ERROR(added);
    return UpstreamRoute{.upstream = verdict.upstream(), .certified_name = server_.host};
  }

  // The script did not sign, so it cannot correct for the host's clock as an SDK would.
  bool NeedsResending(const Head& reply) override {
    if (!is_aws_) return false;
    SigningClock().Learn(reply.headers, signed_at_);
    return reply.status / 100 == 4 && SigningClock().Offset() != signed_offset_;
  }

  const SecretScanner& scanner() const override { return scanner_; }
  bool AddedCredential() const override { return injected_; }

  absl::StatusOr<ReplyHandling> ChooseReplyHandling(const Head& reply,
                                                    bool has_body) const override {
    if (!injected_ || !has_body) return ReplyHandling::kStream;
    if (IsEncoded(reply.headers)) return Withheld("is compressed, and could hide");
    if (reply.status == 206) return Withheld("is partial, and could hold a part of");
    // A buffered reply can be replaced with a clear error, but a stream can only be cut off.
    const bool small = reply.content_length && *reply.content_length <= kMaxHeldReplyBytes;
    return small ? ReplyHandling::kHold : ReplyHandling::kScannedStream;
  }

  absl::StatusOr<Response> Review(Response reply) override {
    if (scanner_.Reveals(reply.body)) return Withheld("shows");
    return reply;
  }

  void AddToCompletion(Completion& completion) const override {
    if (refused_) completion.set_refused(true);
  }

  Response Error(int status, absl::string_view message) const override {
    return {.status = status,
            .headers = {{"content-type", "application/json"}},
            .body = absl::StrCat(R"({"error":)", JsonString(StatusName(status)), R"(,"message":)",
                                 JsonString(message), "}")};
  }

 private:
  void SetTarget(Request& request) const {
    request.path = *path_;
    request.verbatim_query = std::string(head_.query());
  }

  AwsClock& SigningClock() const {
    return is_aws_ ? run_.shared().aws_clocks[kRealAws] : run_.aws_clock();
  }

  absl::Status AddTenantAndCredentials(const Verdict& verdict, Request& request) {
    if (std::ranges::any_of(verdict.headers(), &AddedHeader::is_tenant)) {
      RETURN_IF_ERROR(RemoveTenantChoices(holds_form_, request));
    }
    if (std::ranges::all_of(verdict.headers(), &AddedHeader::is_tenant) && !verdict.has_signing() &&
        verdict.bound_secrets().empty() && placeholders_->empty()) {
      return AddHeaders(verdict, request.headers);
    }
    // Ranges would let a script fetch a secret in pieces too small to recognise.
    if (request.headers.Has("range") || request.headers.Has("request-range")) {
      return absl::PermissionDeniedError(
          "Range is not allowed where the policy adds a secret; ask for the whole body");
    }
    request.headers.Set("accept-encoding", "identity");
    RETURN_IF_ERROR(SwapPlaceholders(verdict, request.headers));
    RETURN_IF_ERROR(AddHeaders(verdict, request.headers));
    std::vector<std::string> secrets;
    if (verdict.has_signing()) {
      is_aws_ =
          verdict.upstream().tls() && IsManagedPrometheus(server_.host, verdict.signing().region());
      signed_at_ = SigningClock().Now();
      signed_offset_ = SigningClock().Offset();
      ASSIGN_OR_RETURN(secrets, SignForScript(verdict.signing(), admitted_server_,
                                              run_.identities(), request, signed_at_));
    }
    for (const AddedHeader& header : verdict.headers()) {
      secrets.insert(secrets.end(), header.secrets().begin(), header.secrets().end());
    }
    for (const auto& [stand_in, secret] : verdict.bound_secrets()) secrets.push_back(secret);
    scanner_ = SecretScanner(secrets);
    injected_ = true;
    return absl::OkStatus();
  }

  Run& run_;
  const AdmittedServer& admitted_server_;
  const ServerAddress& server_;
  const Head& head_;
  absl::StatusOr<std::string> path_;
  absl::StatusOr<std::set<std::string>> placeholders_;
  SecretScanner scanner_;
  absl::Time signed_at_;
  absl::Duration signed_offset_;
  bool is_aws_ = false;  // The request is signed, and the certificate proves that AWS answers it.
  bool holds_form_ = false;
  bool injected_ = false;
  bool refused_ = false;
};

}  // namespace

std::unique_ptr<Destination> NewEgressDestination(Run& run, const AdmittedServer& site,
                                                  const Head& head) {
  return std::make_unique<EgressDestination>(run, site, head);
}

}  // namespace sandy::gateway

// Requests under an egress rule. The verdict says where each goes, and with what secret.

#include "sandyd/gateway/destination.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>

#include "lib/base/text.h"
#include "sandyd/gateway/egress/bound_secrets.h"
#include "sandyd/gateway/http1.h"
#include "sandyd/gateway/path.h"

namespace sandy::gateway {
namespace {

absl::Status Withheld(absl::string_view why) {
  return absl::UnavailableError(
      absl::StrCat("its reply is withheld because it ", why, " the secret that the policy adds"));
}

class EgressDestination final : public Destination {
 public:
  EgressDestination(const Site& site, const Head& head)
      : server_(site.server),
        head_(head),
        path_(CanonicalizePath(head.path())),
        placeholders_(FindPlaceholders(head)) {}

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

  absl::StatusOr<Way> Prepare(const Verdict& verdict, Request& request) override {
    if (!verdict.has_upstream()) return absl::InternalError("sandyd named no upstream");
    request.path = *path_;
    request.verbatim_query = std::string(head_.query());
    if (!verdict.header_name().empty() || !verdict.bound_secrets().empty() ||
        !placeholders_->empty()) {
      RETURN_IF_ERROR(Inject(verdict, request.headers));
    }
    return Way{.upstream = verdict.upstream(), .certified_name = server_.host};
  }

  const Screen& screen() const override { return screen_; }
  bool AddedCredential() const override { return injected_; }

  absl::StatusOr<Relay> ChooseRelay(const Head& reply, bool has_body) const override {
    if (!injected_ || !has_body) return Relay::kStream;
    if (IsEncoded(reply.headers)) return Withheld("is compressed, and could hide");
    if (reply.status == 206) return Withheld("is partial, and could hold a part of");
    // A held reply can give way to a clear error; a stream can only break off.
    const bool small = reply.content_length && *reply.content_length <= kMaxHeldReplyBytes;
    return small ? Relay::kHold : Relay::kScreenedStream;
  }

  absl::StatusOr<Response> Review(Response reply) override {
    if (screen_.Reveals(reply.body)) return Withheld("shows");
    return reply;
  }

  Response Error(int status, absl::string_view message) const override {
    return {.status = status,
            .headers = {{"content-type", "application/json"}},
            .body = absl::StrCat(R"({"error":)", JsonString(StatusName(status)), R"(,"message":)",
                                 JsonString(message), "}")};
  }

 private:
  absl::Status Inject(const Verdict& verdict, Headers& headers) {
    const std::string line = verdict.header_name() + verdict.header_value();
    if (Printable(line) != line) {
      return absl::InternalError("the policy's inject_header holds control characters");
    }
    // Ranges would let a script fetch a secret in pieces too small to recognise.
    if (headers.Has("range") || headers.Has("request-range")) {
      return absl::PermissionDeniedError(
          "Range is not allowed where the policy adds a secret; ask for the whole body");
    }
    headers.Set("accept-encoding", "identity");
    RETURN_IF_ERROR(SwapPlaceholders(verdict, headers));
    if (!verdict.header_name().empty()) {
      headers.Set(absl::AsciiStrToLower(verdict.header_name()), verdict.header_value());
    }
    std::vector secrets = {verdict.secret().empty() ? verdict.header_value() : verdict.secret()};
    for (const auto& [stand_in, secret] : verdict.bound_secrets()) secrets.push_back(secret);
    screen_ = Screen(secrets);
    injected_ = true;
    return absl::OkStatus();
  }

  const Server& server_;
  const Head& head_;
  absl::StatusOr<std::string> path_;
  absl::StatusOr<std::set<std::string>> placeholders_;
  Screen screen_;
  bool injected_ = false;
};

}  // namespace

std::unique_ptr<Destination> NewEgressDestination(Run& /*run*/, const Site& site,
                                                  const Head& head) {
  return std::make_unique<EgressDestination>(site, head);
}

}  // namespace sandy::gateway

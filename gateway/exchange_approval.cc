// The part of an exchange that asks for an approval, and that sends an approved request.

#include <absl/strings/str_cat.h>

#include "gateway/approvals/form.h"
#include "gateway/exchange.h"

namespace sandy::gateway {

Task<absl::Status> Exchange::AskWithForm() {
  absl::Status formed = co_await ReadRestOfBody();
  if (formed.ok()) formed = co_await AddForm();
  intent_.set_refusal(Message(formed));
  Task<Verdict> question = run_.shared().daemon.Ask(intent_);
  verdict_ = co_await std::move(question);
  intent_.clear_form();
  // Before the answer, since the script may exit as soon as it has that.
  if (!verdict_.wants_preview().empty())
    co_await destination_->SendPreview(verdict_.wants_preview());
  co_return formed;
}

Task<absl::Status> Exchange::ReadRestOfBody() {
  if (parser_.head().content_length > kMaxApprovalBytes) co_return TooLargeToApprove();
  CO_RETURN_IF_ERROR(co_await SendContinue());
  for (std::string piece; !parser_.done() && request_.body.size() <= kMaxApprovalBytes;
       request_.body += piece) {
    CO_RETURN_IF_ERROR(co_await client_.ReadBody(parser_, piece));
    if (!held_bytes_.Take(piece.size())) co_return MemoryBudget::Exhausted();
  }
  if (request_.body.size() > kMaxApprovalBytes) co_return TooLargeToApprove();
  body_streams_ = false;
  co_return absl::OkStatus();
}

Task<absl::Status> Exchange::AddForm() {
  const bool has_parts = FormOfReply(intent_).body == ReplyForm::Body::kStoredFile;
  if (const auto range = RangeFetch::For(request_, has_parts); !range.ok() || *range) {
    co_return absl::InvalidArgumentError(
        "the request needs approval, which is for one request, and a range takes several; ask for "
        "the whole body");
  }
  absl::StatusOr<std::string> form = co_await destination_->MakeForm(request_);
  CO_RETURN_IF_ERROR(form.status());
  intent_.set_form(*std::move(form));
  intent_.set_holds_mask(masks_.Add(request_.body));
  destination_->Describe(intent_);
  co_return absl::OkStatus();
}

Task<absl::Status> Exchange::SendApproved() {
  run_.approved_in_flight().Add(upstream_connection_);
  absl::Status outcome = co_await Send();
  if (outcome.ok()) outcome = co_await RelayResponse();
  run_.approved_in_flight().Remove(upstream_connection_);
  co_return outcome;
}

// A client would retry after a 5xx, and then report only the refusal of its second attempt.
Response Exchange::LostReplyResponse(const absl::Status& failure) const {
  const std::string outcome =
      completion_.status() == 0
          ? absl::StrCat("got no answer (", failure.message(), "), so its outcome is unknown")
          : absl::StrCat("the server answered ", completion_.status(),
                         ", but Sandy could not pass the reply on (", failure.message(), ")");
  return destination_->Error(kReplyLost,
                             absl::StrCat("Sandy sent the approved request once and ", outcome,
                                          ". Check whether it took effect before you ask again"));
}

}  // namespace sandy::gateway

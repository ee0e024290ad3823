#include "client/ask/chat.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/common/shape_masking.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::ask {
namespace {

using client::Json;

// A shorter key is not removed from replies. A server that needs no key is often given a word such
// as "none", which a model may also use.
constexpr size_t kShortestSecret = 10;
constexpr int kMaxPauses = 3;
constexpr absl::Duration kLongestPause = absl::Minutes(1);

bool AsksForPause(const client::HttpReply& reply) {
  return (reply.status == 429 || reply.status >= 500) && reply.retry_after > absl::ZeroDuration();
}

absl::Status Refusal(const Endpoint& endpoint, const client::HttpReply& reply) {
  const std::string answered = absl::StrCat(endpoint.origin(), " answered HTTP ", reply.status);
  // Such a reply may quote any part of the key.
  if (reply.status == 401 || reply.status == 403) {
    return absl::FailedPreconditionError(answered + "; check llm.api_key");
  }
  if (reply.status / 100 == 3) {
    return absl::FailedPreconditionError(
        answered + "; redirects are not followed, so give the final URL as llm.endpoint");
  }
  const std::string words = ReadErrorMessage(reply.body);
  const std::string message =
      absl::StrCat(answered, words.empty() ? "" : " " + Quote(endpoint.WithoutKey(words)),
                   reply.status == 404 ? "; check llm.endpoint and llm.model" : "");
  if (AsksForPause(reply)) {
    return absl::FailedPreconditionError(absl::StrCat(message, "; it asks you to try again in ",
                                                      absl::FormatDuration(reply.retry_after)));
  }
  return reply.status >= 500 || reply.status == 429 ? absl::AbortedError(message)
                                                    : absl::FailedPreconditionError(message);
}

}  // namespace

absl::StatusOr<Completion> Chat::Complete(const std::vector<ChatMessage>& turns, const Json* schema,
                                          const std::stop_token& stop) {
  for (int pauses = 0;;) {
    ASSIGN_OR_RETURN(const client::HttpReply reply,
                     endpoint_.Send(endpoint_.chat_path(), Body(turns, schema),
                                    absl::Seconds(settings_.timeout_seconds), stop));
    if (reply.status == 200) return Accept(reply.body);
    if (AsksForPause(reply) && reply.retry_after <= kLongestPause && pauses++ < kMaxPauses) {
      on_wait_(absl::StrCat("• waiting ", absl::FormatDuration(reply.retry_after),
                            ", as the model's server asks"));
      if (!SleepUntil(After(reply.retry_after), stop)) return absl::CancelledError("cancelled");
    } else if (!DropRejectedParameter(reply, schema != nullptr)) {
      return Refusal(endpoint_, reply);
    }
  }
}

absl::StatusOr<Completion> Chat::Accept(const std::string& body) const {
  std::optional<Completion> completion = ReadCompletion(body);
  if (!completion) {
    return absl::AbortedError(endpoint_.origin() + " did not answer with a chat completion");
  }
  completion->text = endpoint_.WithoutKey(completion->text, kShortestSecret);
  if (!completion->text.empty()) return *std::move(completion);
  // In these two cases another try would cost as much, and end in the same way.
  if (completion->cut_short) {
    return absl::FailedPreconditionError(
        "the model used all its tokens on reasoning, and gave no answer; raise llm.max_tokens or "
        "the server's context size, or lower llm.reasoning_effort");
  }
  if (!completion->refusal.empty()) {
    return absl::FailedPreconditionError("the model gave no answer: " +
                                         Quote(endpoint_.WithoutKey(completion->refusal)));
  }
  return absl::AbortedError("the model said nothing");
}

std::string Chat::Body(const std::vector<ChatMessage>& turns, const Json* schema) const {
  Json body = {{"messages", Json::array()}, {"stream", false}};
  for (const ChatMessage& turn : turns) {
    body["messages"].push_back(
        {{"role", turn.role}, {"content", client::MaskShapes(turn.content)}});
  }
  if (!settings_.model.empty()) body["model"] = settings_.model;
  if (!settings_.reasoning_effort.empty()) body["reasoning_effort"] = settings_.reasoning_effort;
  if (!limit_name_.empty()) body[limit_name_] = settings_.max_tokens;
  if (temperature_) body["temperature"] = 0;
  if (schema != nullptr && response_format_) {
    body["response_format"] = {{"type", "json_schema"},
                               {"json_schema", {{"name", "plan"}, {"schema", *schema}}}};
  }
  return client::DumpJson(body);
}

bool Chat::DropRejectedParameter(const client::HttpReply& refusal, bool wants_json) {
  const auto names = [&refusal](absl::string_view word) {
    return absl::StrContains(refusal.body, word);
  };
  // Some servers answer 413 or 416 to a limit that is past their own.
  if (refusal.status != 400 && refusal.status != 413 && refusal.status != 416 &&
      refusal.status != 422 && !(refusal.status >= 500 && names("response_format"))) {
    return false;
  }
  if (names("max_completion_tokens") && limit_name_ == "max_tokens") {
    limit_name_ = "max_completion_tokens";
    return true;
  }
  // The limit is past the model's own, which then applies.
  const bool blames_limit = names("max_tokens") || names("max_completion_tokens") ||
                            names(absl::StrCat(settings_.max_tokens));
  if (blames_limit && !std::exchange(limit_name_, "").empty()) return true;
  return (names("temperature") && std::exchange(temperature_, false)) ||
         (wants_json && std::exchange(response_format_, false));
}

}  // namespace sandy::ask

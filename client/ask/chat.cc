#include "client/ask/chat.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "client/common/shape_masking.h"
#include "lib/base/text.h"

namespace sandy::ask {
namespace {

using client::Json;

// A shorter key is not removed from replies. A server that needs no key is often given a word such
// as "none", which a model may also use.
constexpr size_t kShortestSecret = 10;

const Json& At(const Json& object, const char* key) {
  static const Json absent;
  return object.contains(key) ? object.at(key) : absent;
}

std::optional<uint64_t> Count(const Json& value) {
  return value.is_number_unsigned() ? std::optional(value.get<uint64_t>()) : std::nullopt;
}

// Some models start their reply with a <think> block.
absl::string_view WithoutReasoning(absl::string_view text) {
  constexpr absl::string_view kEnd = "</think>";
  text = absl::StripAsciiWhitespace(text);
  if (!absl::StartsWith(text, "<think>")) return text;
  const size_t end = text.find(kEnd);
  return end == text.npos ? "" : absl::StripAsciiWhitespace(text.substr(end + kEnd.size()));
}

absl::StatusOr<Completion> ReadCompletion(const Endpoint& endpoint, const std::string& body) {
  const Json reply = client::ParseJson(body);
  const Json& choices = At(reply, "choices");
  if (!choices.is_array() || choices.empty() || !At(choices[0], "message").is_object()) {
    return absl::AbortedError(endpoint.origin() + " did not answer with a chat completion");
  }
  const std::string text = client::StringMember(At(choices[0], "message"), "content");
  return Completion{.text = endpoint.WithoutKey(WithoutReasoning(text), kShortestSecret),
                    .cut_short = client::StringMember(choices[0], "finish_reason") == "length",
                    .input_tokens = Count(At(At(reply, "usage"), "prompt_tokens")),
                    .output_tokens = Count(At(At(reply, "usage"), "completion_tokens"))};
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
  const Json body = client::ParseJson(reply.body);
  const std::string words =
      client::StringMember(At(body, "error"), "message") + client::StringMember(body, "error");
  const std::string message =
      absl::StrCat(answered, words.empty() ? "" : " " + Quote(endpoint.WithoutKey(words)),
                   reply.status == 404 ? "; check llm.endpoint and llm.model" : "");
  return reply.status >= 500 || reply.status == 429 ? absl::AbortedError(message)
                                                    : absl::FailedPreconditionError(message);
}

}  // namespace

absl::StatusOr<Completion> Chat::Complete(const std::vector<ChatMessage>& turns,
                                          uint32_t max_tokens, const Json* schema,
                                          const std::stop_token& stop) {
  while (true) {
    ASSIGN_OR_RETURN(
        const client::HttpReply reply,
        endpoint_.Send(endpoint_.chat_path(), Body(turns, max_tokens, schema), timeout_, stop));
    if (reply.status == 200) return ReadCompletion(endpoint_, reply.body);
    if (!DropRejectedParameter(reply, schema != nullptr)) return Refusal(endpoint_, reply);
  }
}

std::string Chat::Body(const std::vector<ChatMessage>& turns, uint32_t max_tokens,
                       const Json* schema) const {
  Json body = {{"messages", Json::array()}, {"stream", false}};
  for (const ChatMessage& turn : turns) {
    body["messages"].push_back(
        {{"role", turn.role}, {"content", client::MaskShapes(turn.content)}});
  }
  if (!model_.empty()) body["model"] = model_;
  body[max_tokens_ ? "max_tokens" : "max_completion_tokens"] = max_tokens;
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
  if (refusal.status != 400 && refusal.status != 422 &&
      !(refusal.status >= 500 && names("response_format"))) {
    return false;
  }
  return (names("max_completion_tokens") && std::exchange(max_tokens_, false)) ||
         (names("temperature") && std::exchange(temperature_, false)) ||
         (wants_json && std::exchange(response_format_, false));
}

}  // namespace sandy::ask

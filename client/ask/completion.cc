#include "client/ask/completion.h"

#include <re2/re2.h>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <nlohmann/json.hpp>

#include "client/common/json.h"

namespace sandy::ask {
namespace {

using client::Json;

const Json& At(const Json& object, const char* key) {
  static const Json absent;
  return object.contains(key) ? object.at(key) : absent;
}

std::optional<uint64_t> Count(const Json& value) {
  return value.is_number_unsigned() ? std::optional(value.get<uint64_t>()) : std::nullopt;
}

// The content is a string, or a list of parts, of which those that hold reasoning have another
// type.
std::string TextOf(const Json& message) {
  std::string text = client::StringMember(message, "content");
  if (!At(message, "content").is_array()) return text;
  for (const Json& part : At(message, "content")) {
    if (client::StringMember(part, "type") == "text") text += client::StringMember(part, "text");
  }
  return text;
}

// Removes the blocks of reasoning with which some models start their text.
std::string WithoutReasoning(std::string text) {
  const std::string think_end = "</think>";
  static const RE2 kOpening(R"(\s*<(think|thinking|thought|reasoning)>)");
  std::string tag;
  // A server that puts "<think>" into the prompt leaves only the closing tag in the reply.
  if (!RE2::PartialMatch(text, R"(^\s*(<|\{|```))") && absl::StrContains(text, think_end)) {
    text.erase(0, text.find(think_end) + think_end.size());
  }
  re2::StringPiece rest(text);
  while (RE2::Consume(&rest, kOpening, &tag)) {
    const std::string closing = "</" + tag + ">";
    const size_t end = rest.find(closing);
    if (end == re2::StringPiece::npos) return "";
    rest.remove_prefix(end + closing.size());
  }
  return std::string(absl::StripAsciiWhitespace(absl::string_view(rest.data(), rest.size())));
}

}  // namespace

std::optional<Completion> ReadCompletion(const std::string& body) {
  const Json reply = client::ParseJson(body);
  const Json& choices = At(reply, "choices");
  if (!choices.is_array() || choices.empty() || !At(choices[0], "message").is_object()) {
    return std::nullopt;
  }
  const Json& message = At(choices[0], "message");
  const std::string finish = client::StringMember(choices[0], "finish_reason");
  return Completion{.text = WithoutReasoning(TextOf(message)),
                    .cut_short = finish == "length",
                    .refusal = finish == "content_filter"
                                   ? "its provider's content filter stopped it"
                                   : client::StringMember(message, "refusal"),
                    .input_tokens = Count(At(At(reply, "usage"), "prompt_tokens")),
                    .output_tokens = Count(At(At(reply, "usage"), "completion_tokens"))};
}

std::string ReadErrorMessage(const std::string& body) {
  const Json parsed = client::ParseJson(body);
  const Json& reply = parsed.is_array() && !parsed.empty() ? parsed[0] : parsed;
  return client::StringMember(At(reply, "error"), "message") +
         client::StringMember(reply, "error") + client::StringMember(reply, "message");
}

}  // namespace sandy::ask

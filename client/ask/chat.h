// The OpenAI-compatible chat API.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/ask/http.h"
#include "client/common/json.h"

namespace sandy::ask {

struct ChatMessage {
  std::string role;  // "system", "user" or "assistant".
  std::string content;
};

struct Completion {
  std::string text;  // Without any reasoning that came before it.
  bool cut_short = false;
  std::optional<uint64_t> input_tokens;
  std::optional<uint64_t> output_tokens;
};

class Chat {
 public:
  Chat(Endpoint endpoint, std::string model, absl::Duration timeout)
      : endpoint_(std::move(endpoint)), model_(std::move(model)), timeout_(timeout) {}

  // `schema`, unless null, asks for JSON of that shape; the reply may still be anything. ABORTED
  // means that another try might succeed. No error holds the key.
  absl::StatusOr<Completion> Complete(const std::vector<ChatMessage>& turns, uint32_t max_tokens,
                                      const client::Json* schema, const std::stop_token& stop);

 private:
  std::string Body(const std::vector<ChatMessage>& turns, uint32_t max_tokens,
                   const client::Json* schema) const;
  // Stops sending a parameter that the server may have rejected. False if none is left to drop.
  bool DropRejectedParameter(const client::HttpReply& refusal, bool wants_json);

  Endpoint endpoint_;
  std::string model_;
  absl::Duration timeout_;

  // Servers differ in which of these they take.
  bool response_format_ = true;
  bool temperature_ = true;
  bool max_tokens_ = true;  // Or else max_completion_tokens.
};

}  // namespace sandy::ask

// Asks a model through the OpenAI-compatible chat API.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "client/ask/completion.h"
#include "client/ask/http.h"
#include "client/common/json.h"
#include "client/config/config.h"

namespace sandy::ask {

struct ChatMessage {
  std::string role;  // "system", "user" or "assistant".
  std::string content;
};

class Chat {
 public:
  // `on_wait` is told when the server has asked for a pause.
  Chat(Endpoint endpoint, config::Llm settings, std::function<void(const std::string&)> on_wait)
      : endpoint_(std::move(endpoint)),
        settings_(std::move(settings)),
        on_wait_(std::move(on_wait)) {}

  // `schema`, unless null, asks for JSON of that shape; the reply may still be any text that is not
  // empty. ABORTED means that another try might succeed. No error holds the key.
  absl::StatusOr<Completion> Complete(const std::vector<ChatMessage>& turns,
                                      const client::Json* schema, const std::stop_token& stop);

 private:
  std::string Body(const std::vector<ChatMessage>& turns, const client::Json* schema) const;
  absl::StatusOr<Completion> Accept(const std::string& body) const;
  // Stops sending a parameter that the server may have rejected. False if none is left to drop.
  bool DropRejectedParameter(const client::HttpReply& refusal, bool wants_json);

  Endpoint endpoint_;
  config::Llm settings_;
  std::function<void(const std::string&)> on_wait_;

  // Servers differ in which of these they take.
  bool response_format_ = true;
  bool temperature_ = true;
  std::string limit_name_ = "max_tokens";  // Empty once the server has refused the limit itself.
};

}  // namespace sandy::ask

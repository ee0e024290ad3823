// A model's reply in the OpenAI-compatible chat API, as its providers vary it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace sandy::ask {

struct Completion {
  std::string text;  // Without any reasoning that came before it.
  bool cut_short = false;
  std::string refusal;  // The model's or its provider's reason for giving no text, if any.
  std::optional<uint64_t> input_tokens;
  std::optional<uint64_t> output_tokens;
};

// Nothing unless `body` is a chat completion.
std::optional<Completion> ReadCompletion(const std::string& body);

// The message in an error's body, or an empty string.
std::string ReadErrorMessage(const std::string& body);

}  // namespace sandy::ask

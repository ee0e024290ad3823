// `sandy mcp call`. sandyd decides, makes and records each call.

#include <unistd.h>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "guest/command/commands.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::command {
namespace {

// The text is passed on as it is, since parsing it would round a very large integer.
absl::StatusOr<std::string> ToolArguments(const std::string& given) {
  absl::StatusOr<std::string> text =
      given == "-" ? ReadAll(STDIN_FILENO, kMaxToolArgumentBytes) : given;
  if (absl::IsOutOfRange(text.status()))
    return absl::OutOfRangeError("the arguments can have at most 200 KiB of JSON");
  RETURN_IF_ERROR(text.status());
  absl::StripAsciiWhitespace(&*text);
  if (absl::StartsWith(*text, "{") && nlohmann::json::accept(*text)) return text;
  return absl::InvalidArgumentError("the arguments must be a JSON object, not " + Quote(*text));
}

// The result's text blocks, each on its own line. Empty if it has none.
std::string TextOf(const std::string& result) {
  const nlohmann::json parsed = nlohmann::json::parse(result, nullptr, /*allow_exceptions=*/false);
  std::string text;
  if (!parsed.contains("content")) return text;
  for (const nlohmann::json& block : parsed["content"]) {
    if (block.contains("text") && block["text"].is_string()) {
      absl::StrAppend(&text, block["text"].get_ref<const std::string&>(), "\n");
    }
  }
  return text;
}

}  // namespace

absl::Status CallTool(std::vector<std::string> words) {
  const bool whole = std::erase(words, "--json") > 0;
  if (words.size() == 2) words.emplace_back("{}");
  if (words.size() != 3)
    return absl::InvalidArgumentError("give a server, a tool and its arguments");
  guest::FromRunner request;
  guest::ToolCall& call = *request.mutable_tool_call();
  call.set_server(words[0]);
  call.set_tool(words[1]);
  ASSIGN_OR_RETURN(*call.mutable_arguments(), ToolArguments(words[2]));
  ASSIGN_OR_RETURN(const guest::ToRunner answer, AskDaemon(request));
  const guest::ToolReply& reply = answer.tool_reply();
  if (!reply.error().empty()) {
    return absl::FailedPreconditionError(
        absl::StrCat("mcp.call ", words[0], "/", words[1], ": ", reply.error()));
  }
  const std::string text = whole ? "" : TextOf(reply.result());
  return WriteAll(STDOUT_FILENO, text.empty() ? reply.result() + "\n" : text);
}

}  // namespace sandy::command

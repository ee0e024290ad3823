#include <nlohmann/json.hpp>

#include "lib/mcp/framer.h"
#include "lib/mcp/json_rpc.h"
#include "tests/fuzz/fuzzer.h"

namespace sandy::mcp {
namespace {

constexpr size_t kMaxBytes = 300;

std::vector<Frame> Split(absl::string_view bytes, size_t step) {
  Framer framer(kMaxBytes);
  std::vector<Frame> frames;
  for (size_t at = 0; at < bytes.size(); at += step) {
    for (Frame& frame : framer.Add(bytes.substr(at, step))) frames.push_back(std::move(frame));
  }
  for (Frame& frame : framer.Finish()) frames.push_back(std::move(frame));
  return frames;
}

void Fuzz(absl::string_view bytes) {
  const std::vector<Frame> frames = Split(bytes, bytes.size());
  Require(frames == Split(bytes, 3), "frames do not depend on how the bytes arrive");
  for (const Frame& frame : frames) {
    Require(frame.text.size() <= kMaxBytes, "a frame is within the limit");
    const absl::StatusOr<Json> message = ParseStrictly(frame.text);
    if (!message.ok()) continue;
    const std::string line = Serialize(*message);
    Require(line.find('\n') == std::string::npos, "a message is one line");
    Require(ParseStrictly(line) == message, "a message reads back as it was written");
  }
}

}  // namespace
}  // namespace sandy::mcp

SANDY_FUZZ(sandy::mcp::Fuzz)

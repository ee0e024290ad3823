#include <linux/fuse.h>

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include "guest/microvm/relay/file_server.h"
#include "lib/base/file.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/support/scratch.h"

namespace sandy::vm {
namespace {

namespace fs = std::filesystem;

std::string Request(uint8_t opcode, uint8_t node, absl::string_view payload) {
  const fuse_in_header header = {.opcode = opcode, .nodeid = node};
  return std::string(reinterpret_cast<const char*>(&header), sizeof header) + std::string(payload);
}

// An input can take away its own rights to a folder.
void Remove(const fs::path& path) {
  if (fs::is_directory(fs::symlink_status(path))) {
    fs::permissions(path, fs::perms::owner_all);
    for (const fs::directory_entry& entry : fs::directory_iterator(path)) Remove(entry.path());
  }
  fs::remove(path);
}

// A guest's requests, with "|" between them. Each is an opcode, a node and a payload.
void Fuzz(absl::string_view bytes) {
  static const Scratch scratch;
  scratch.Write("top/w/s/a/f", "shared");
  const std::string secret = scratch.Write("top/w/p/f", "SECRET");
  fs::create_directory_symlink("../p", scratch / "top/w/s/d");
  fs::create_symlink("../p/f", scratch / "top/w/s/l");

  FileServer server(Exports(Open(scratch / "top", O_PATH).value(), {"w/s"}));
  server.Answer(Request(FUSE_LOOKUP, 1, {"w", 2}));
  server.Answer(Request(FUSE_LOOKUP, 2, {"s", 2}));
  for (const char* name : {"a", "d", "l"}) server.Answer(Request(FUSE_LOOKUP, 3, {name, 2}));
  server.Answer(Request(FUSE_LOOKUP, 4, {"f", 2}));
  const bool knows_secret = absl::StrContains(bytes, "SECRET");
  for (const absl::string_view part : absl::StrSplit(bytes, '|')) {
    if (part.size() >= 2 && part[0] == FUSE_FSYNC) continue;  // Slow, and it changes nothing.
    const std::optional<std::string> reply = server.Answer(
        part.size() < 2 ? std::string(part) : Request(part[0], part[1], part.substr(2)));
    Require(knows_secret || !absl::StrContains(reply.value_or(""), "SECRET"),
            "nothing private is read");
  }
  Require(ReadFile(secret, 100).value_or("") == "SECRET", "nothing private is changed");
  Require(std::distance(fs::directory_iterator(scratch / "top/w"), {}) == 2 &&
              std::distance(fs::directory_iterator(scratch / "top/w/p"), {}) == 1,
          "nothing is made outside the export");
  Remove(scratch / "top");
}

}  // namespace
}  // namespace sandy::vm

SANDY_FUZZ(sandy::vm::Fuzz)

#include <linux/fuse.h>
#include <poll.h>

#include <cstring>
#include <filesystem>
#include <random>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "guest/microvm/mux.h"
#include "guest/microvm/relay/file_server.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "tests/support/scratch.h"

namespace sandy::vm::microvm_test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

template <typename Part>
std::string Bytes(const Part& part) {
  return {reinterpret_cast<const char*>(&part), sizeof part};
}

// The guest's kernel, as far as the server can tell.
class Files : public testing::Test {
 protected:
  Files() {
    scratch_.Write("work/shared/a/file", "shared");
    scratch_.Write("work/private/file", "SECRET");
    fs::create_directory_symlink("../private", scratch_ / "work/shared/door");
    fs::create_symlink("../private/file", scratch_ / "work/shared/link");
  }

  // Gives the errno, and leaves the reply in `body_`.
  int Ask(uint32_t opcode, uint64_t node, const std::string& payload = "") {
    const std::string reply =
        server_.Answer(Bytes(fuse_in_header{.opcode = opcode, .nodeid = node}) + payload)
            .value_or(Bytes(fuse_out_header{.len = sizeof(fuse_out_header)}));
    fuse_out_header header = {};
    std::memcpy(&header, reply.data(), sizeof header);
    EXPECT_EQ(header.len, reply.size());
    body_ = reply.substr(sizeof header);
    return -header.error;
  }

  // A node's number, and a handle, each come first in their reply.
  uint64_t Number() const {
    uint64_t number = 0;
    body_.copy(reinterpret_cast<char*>(&number), sizeof number);
    return number;
  }

  // Zero if it is not found.
  uint64_t Look(const std::vector<std::string>& names, uint64_t node = Exports::kRoot) {
    for (const std::string& name : names) {
      if (Ask(FUSE_LOOKUP, node, name + '\0') != 0) return 0;
      node = Number();
    }
    return node;
  }

  std::string Content(uint64_t node) {
    if (Ask(FUSE_OPEN, node, Bytes(fuse_open_in{})) != 0) return "refused";
    EXPECT_EQ(Ask(FUSE_READ, node, Bytes(fuse_read_in{.fh = Number(), .size = 100})), 0);
    return body_;
  }

  Scratch scratch_;
  FileServer server_ = FileServer(Exports(Open(scratch_.path(), O_PATH).value(), {"work/shared"}));
  std::string body_;
};

TEST_F(Files, NothingOutsideAnExportIsReached) {
  const uint64_t work = Look({"work"});
  const uint64_t shared = Look({"shared"}, work);
  EXPECT_EQ(Content(Look({"a", "file"}, shared)), "shared");
  EXPECT_EQ(Look({"private"}, work), 0U);
  for (const char* name : {"..", ".", "", "../private", "door/file", "/etc"}) {
    EXPECT_EQ(Look({name}, shared), 0U) << name;
  }
  EXPECT_EQ(Look({"door", "file"}, shared), 0U);
  EXPECT_EQ(Content(Look({"link"}, shared)), "refused");
  EXPECT_NE(Ask(FUSE_OPENDIR, Look({"door"}, shared)), 0);
  EXPECT_NE(Ask(FUSE_OPENDIR, work), 0);
  EXPECT_NE(Ask(FUSE_MKDIR, work, Bytes(fuse_mkdir_in{}) + "new\0"s), 0);
  EXPECT_NE(Ask(FUSE_RENAME, work, Bytes(fuse_rename_in{shared}) + "private\0mine\0"s), 0);
  EXPECT_NE(Ask(FUSE_SETATTR, Look({"link"}, shared), Bytes(fuse_setattr_in{.valid = FATTR_MODE})),
            0);
  EXPECT_NE(Ask(FUSE_SETATTR, Look({"link"}, shared), Bytes(fuse_setattr_in{.valid = FATTR_SIZE})),
            0);
}

TEST_F(Files, ANodeFollowsARenameAndEndsWhenForgotten) {
  const uint64_t shared = Look({"work", "shared"});
  const uint64_t file = Look({"a", "file"}, shared);
  ASSERT_EQ(Ask(FUSE_RENAME, shared, Bytes(fuse_rename_in{shared}) + "a\0b\0"s), 0);
  EXPECT_EQ(Look({"b", "file"}, shared), file);
  Ask(FUSE_FORGET, file, Bytes(fuse_forget_in{1}));
  EXPECT_EQ(Content(file), "shared");
  Ask(FUSE_FORGET, file, Bytes(fuse_forget_in{1}));
  EXPECT_EQ(Content(file), "refused");
}

TEST_F(Files, ANewFileHasNoSetuidBit) {
  const fuse_create_in create = {.flags = O_WRONLY, .mode = 06755};
  ASSERT_EQ(Ask(FUSE_CREATE, Look({"work", "shared"}), Bytes(create) + "new\0"s), 0);
  EXPECT_EQ(fs::status(scratch_ / "work/shared/new").permissions(), fs::perms(0755));
}

TEST_F(Files, RandomRequestsNeverTouchWhatIsPrivate) {
  std::mt19937 random(7);
  const std::vector<std::string> names = {"work", "shared", "private", "door", "link",
                                          "file", "..",     "a",       "a/..", ""};
  int successes = 0;
  for (int turn = 0; turn < 100'000; ++turn) {
    if (turn % 50 == 0) Look({"work", "shared", names[random() % names.size()]});
    std::string payload;
    for (size_t words = random() % 3 * (random() % 7); words > 0; --words) {
      payload += Bytes(uint64_t{random() % 12});
    }
    for (int i = 0; i < 2; ++i) payload += names[random() % names.size()] + '\0';
    if (random() % 8 == 0) payload.resize(random() % payload.size());
    const uint32_t opcode = random() % 50;
    if (opcode == FUSE_FSYNC) continue;  // Slow, and it changes nothing.
    successes += static_cast<int>(Ask(opcode, random() % 12, payload) == 0);
    ASSERT_EQ(body_.find("SECRET"), std::string::npos);
  }
  EXPECT_GT(successes, 5000);
  EXPECT_EQ(ReadFile(scratch_ / "work/private/file", 100).value(), "SECRET");
  EXPECT_EQ(std::distance(fs::recursive_directory_iterator(scratch_ / "work/private"), {}), 1);
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch_ / "work"), {}), 2);
}

// Two ends of one wire. Each also watches a pipe that is always readable, so no turn waits.
class Wire : public testing::Test {
 protected:
  Wire() {
    EXPECT_TRUE(WriteAll(busy_.second.get(), "!").ok());
    for (Mux* mux : {&guest_, &host_}) mux->Watch(busy_.first.get(), absl::OkStatus);
  }

  // Gives the ends that the guest's program and the host's have.
  FdPair Stream(uint32_t id) {
    FdPair inside = MakeSocketPair().value();
    FdPair outside = MakeSocketPair().value();
    guest_.AddStream(id, std::move(inside.first), Mux::Use::kBoth);
    host_.AddStream(id, std::move(outside.first), Mux::Use::kBoth);
    for (const FdPair* pair : {&inside, &outside}) fcntl(pair->second.get(), F_SETFL, O_NONBLOCK);
    return {std::move(inside.second), std::move(outside.second)};
  }

  void Settle() {
    for (int i = 0; i < 50; ++i) ASSERT_TRUE(guest_.PollOnce().ok() && host_.PollOnce().ok());
  }

  // Writes until no more is taken, and gives how much that was.
  size_t Flood(int fd) {
    const std::string chunk(16 * kKiB, 'x');
    size_t total = 0;
    for (ssize_t count = 0;
         total < 64 * kMiB && (count = write(fd, chunk.data(), chunk.size())) > 0;) {
      total += count;
      Settle();
    }
    return total;
  }

  std::string Drain(int fd) {
    std::string all;
    std::string part(64 * kKiB, '\0');
    Settle();
    for (ssize_t count = 0; (count = read(fd, part.data(), part.size())) > 0; Settle()) {
      all.append(part, 0, count);
    }
    return all;
  }

  static absl::Status Unexpected(const Frame& /*frame*/) { return absl::InternalError("a frame"); }

  FdPair busy_ = MakePipe().value();
  FdPair wire_ = MakeSocketPair().value();
  const int guests_end_ = wire_.first.get();
  Mux guest_ = Mux(std::move(wire_.first), Unexpected);
  Mux host_ = Mux(std::move(wire_.second), Unexpected);
};

TEST_F(Wire, AStreamThatIsNotReadIsBoundedAndHoldsUpNoOther) {
  const FdPair stuck = Stream(4);
  FdPair other = Stream(5);
  const size_t sent = Flood(stuck.first.get());
  EXPECT_LT(sent, 2 * kMiB);
  ASSERT_TRUE(WriteAll(other.first.get(), "last words").ok());
  other.first.Reset();
  EXPECT_EQ(Drain(other.second.get()), "last words");
  EXPECT_TRUE(WaitFor(other.second.get(), POLLRDHUP, absl::Now()).ok());
  EXPECT_EQ(Drain(stuck.second.get()).size(), sent);
}

TEST_F(Wire, WhatTheProgramSaysWaitsForWhatItPrinted) {
  const FdPair out = Stream(Mux::kStdout);
  const FdPair program = Stream(Mux::kProgram);
  const size_t printed = Flood(out.first.get());
  ASSERT_TRUE(WriteAll(program.first.get(), "done").ok());
  EXPECT_EQ(Drain(program.second.get()), "");
  EXPECT_EQ(Drain(out.second.get()).size(), printed);
  EXPECT_EQ(Drain(program.second.get()), "done");
}

TEST_F(Wire, AnOversizedFrameEndsIt) {
  ASSERT_TRUE(WriteAll(guests_end_, "\xff\xff\xff\x7f").ok());
  EXPECT_THAT(Message(host_.PollOnce()), testing::HasSubstr("oversized"));
}

}  // namespace
}  // namespace sandy::vm::microvm_test

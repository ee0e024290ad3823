#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>

#include <filesystem>
#include <future>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "sandyd/docker/engine.h"
#include "tests/support/scratch.h"

namespace sandy::docker::engine_test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

constexpr const char* kEndOfHead = "\r\n\r\n";
constexpr const char* kLastChunk = "\r\n0\r\n\r\n";

std::string Reply(int code, const std::string& body) {
  return absl::StrCat("HTTP/1.1 ", code, " X\r\nContent-Length: ", body.size(), kEndOfHead, body);
}

std::string ChunkedReply(const std::string& body) {
  return absl::StrCat("HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked", kEndOfHead,
                      absl::Hex(body.size()), "\r\n", body, kLastChunk);
}

std::string UnframedReply(const std::string& body) { return "HTTP/1.1 200 OK\r\n\r\n" + body; }

// Gives each of `parts` in turn, and then `last`.
Engine::Source SourceOf(std::vector<std::string> parts, absl::StatusOr<size_t> last = size_t{0}) {
  return [parts = std::move(parts), last = std::move(last), next = size_t{0}](
             char* buffer, size_t size) mutable -> absl::StatusOr<size_t> {
    if (next == parts.size()) return last;
    return parts[next++].copy(buffer, size);
  };
}

absl::StatusOr<size_t> EndlessSource(char* /*buffer*/, size_t size) { return size; }

class DockerEngine : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0) GTEST_SKIP() << "only root can stand in for an engine";
    Listen(0);
  }

  // The kernel tells clients the uid that called listen(2). The raw call changes only this
  // thread's.
  void Listen(uid_t uid) {
    std::filesystem::remove(path_);
    sockaddr_un address = {.sun_family = AF_UNIX};
    path_.copy(address.sun_path, path_.size());
    listener_ = UniqueFd(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    ASSERT_EQ(bind(listener_.get(), reinterpret_cast<sockaddr*>(&address), sizeof address), 0);
    ASSERT_EQ(syscall(SYS_setresuid, -1, uid, -1), 0);
    EXPECT_EQ(listen(listener_.get(), 4), 0);
    ASSERT_EQ(syscall(SYS_setresuid, -1, 0, -1), 0);
  }

  // Serves one connection: reads until `end` has arrived, sends `reply` and hangs up. Gives what it
  // read.
  std::future<std::string> Serve(std::string reply, std::string end = kEndOfHead) {
    return std::async(std::launch::async, [this, reply = std::move(reply), end = std::move(end)] {
      const UniqueFd peer(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
      std::string request;
      for (char c = 0; !absl::EndsWith(request, end) && read(peer.get(), &c, 1) == 1;) request += c;
      send(peer.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
      return request;
    });
  }

  absl::StatusOr<Json> GetWith(std::string reply) {
    const std::future<std::string> served = Serve(std::move(reply));
    absl::StatusOr<Json> answer = engine_.Get("/version");
    served.wait();
    return answer;
  }

  // Negotiates with an engine whose ping has these header lines.
  absl::StatusOr<Engine> NegotiateWith(const std::string& headers) {
    auto served = Serve("HTTP/1.1 200 OK\r\n" + headers + "\r\nContent-Length: 2\r\n\r\nOK");
    absl::StatusOr<Engine> engine = Engine::Negotiate(path_);
    EXPECT_THAT(served.get(), StartsWith("GET /_ping "));
    return engine;
  }

  const Scratch scratch_;
  const std::string path_ = scratch_ / "engine.sock";
  const Engine engine_{path_, 41};
  UniqueFd listener_;
};

TEST_F(DockerEngine, PostsJsonAndGivesTheLastDocumentOfTheReply) {
  auto served = Serve(ChunkedReply("{\"n\":1}\r\n{\"n\":2}\r\n"), "}");
  EXPECT_EQ(engine_.Post("/containers/create", {{"a", 1}}).value().dump(), R"({"n":2})");
  const std::string request = served.get();
  EXPECT_THAT(request, StartsWith("POST /v1.41/containers/create HTTP/1.1\r\nHost: docker\r\n"));
  EXPECT_THAT(request, EndsWith("Content-Length: 7\r\n\r\n{\"a\":1}"));
}

TEST_F(DockerEngine, UsesTheNewestVersionThatBothSidesKnow) {
  for (const auto& [offered, used] :
       {std::pair("1.41", "1.41"), std::pair("1.45", "1.45"), std::pair("1.100", "1.52")}) {
    const Engine engine = NegotiateWith(absl::StrCat("API-Version: ", offered)).value();
    auto served = Serve(Reply(200, "{}"), kLastChunk);
    EXPECT_EQ(engine.Upload("/images", SourceOf({"a"})).status(), absl::OkStatus());
    EXPECT_THAT(served.get(), StartsWith(absl::StrCat("POST /v", used, "/images ")));
  }
}

TEST_F(DockerEngine, RefusesAnOldEngineAndPodman) {
  for (const char* header : {"Api-Version: 1.40", "Api-Version: 1.44/../x", "Server: other"}) {
    EXPECT_THAT(Message(NegotiateWith(header).status()), HasSubstr("Docker 20.10 or later"));
  }
  EXPECT_THAT(Message(NegotiateWith("Api-Version: 1.41\r\nLibpod-Api-Version: 4.3.1").status()),
              HasSubstr("the engine is Podman"));
}

TEST_F(DockerEngine, SendsNothingToAListenerThatIsNotRoot) {
  Listen(65534);
  auto served = Serve(Reply(200, "{}"));
  EXPECT_EQ(engine_.Get("/version").status(),
            absl::UnavailableError("the process on the Docker socket does not run as root"));
  EXPECT_EQ(served.get(), "");
}

TEST_F(DockerEngine, OnlyA404MeansThatAnObjectIsGone) {
  auto served = Serve(Reply(404, R"({"message":"no such container"})"));
  EXPECT_EQ(engine_.Delete("/containers/a"), absl::OkStatus());
  EXPECT_THAT(served.get(), StartsWith("DELETE /v1.41/containers/a "));
  EXPECT_TRUE(absl::IsUnavailable(Engine(scratch_ / "absent", 41).Delete("/containers/a")));
}

TEST_F(DockerEngine, AReplyThatIsNotAWholeSuccessIsAFailure) {
  EXPECT_TRUE(GetWith("HTTP/1.1 204 No Content\r\n\r\n").value().is_null());
  for (const std::string& reply : std::vector<std::string>{
           "", "not HTTP\r\n\r\n", "HTTP/1.1 100 Continue\r\n\r\n", Reply(500, "{}"),
           Reply(200, "{"), Reply(200, R"({"error":"no space"})"),
           "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{}"}) {
    EXPECT_TRUE(absl::IsUnavailable(GetWith(reply).status())) << reply;
  }
}

TEST_F(DockerEngine, TheSizeOfAReplyIsLimitedHoweverItIsFramed) {
  const std::string largest = "{}" + std::string(16 * kMiB - 2, ' ');
  for (const auto frame :
       {+[](const std::string& body) { return Reply(200, body); }, ChunkedReply, UnframedReply}) {
    EXPECT_EQ(GetWith(frame(largest)).status(), absl::OkStatus());
    EXPECT_THAT(Message(GetWith(frame(largest + " ")).status()), HasSubstr("body limit"));
  }
  EXPECT_FALSE(GetWith("HTTP/1.1 200 OK\r\nA: " + std::string(1 * kMiB, 'a') + kEndOfHead).ok());
}

TEST_F(DockerEngine, GivesUpOnAnEngineThatNeitherReadsNorAnswers) {
  const Engine impatient(path_, 41,
                         {.call = absl::Milliseconds(20), .upload = absl::Milliseconds(20)});
  EXPECT_THAT(Message(impatient.Get("/version").status()), HasSubstr("timed out"));
  EXPECT_THAT(Message(impatient.Upload("/images", EndlessSource).status()), HasSubstr("timed out"));
}

TEST_F(DockerEngine, UploadsInChunks) {
  auto served = Serve(Reply(200, "{}"), kLastChunk);
  EXPECT_EQ(engine_.Upload("/images", SourceOf({"abc", "de"})).status(), absl::OkStatus());
  EXPECT_THAT(served.get(), EndsWith("chunked\r\n\r\n3\r\nabc\r\n2\r\nde\r\n0\r\n\r\n"));
}

TEST_F(DockerEngine, AnUploadWhoseSourceFailsIsLeftUnfinished) {
  auto served = Serve(Reply(200, "{}"), kLastChunk);
  const absl::Status failure = absl::InternalError("tar failed");
  EXPECT_EQ(engine_.Upload("/images", SourceOf({"abc"}, failure)).status(), failure);
  EXPECT_THAT(served.get(), EndsWith("3\r\nabc\r\n"));
}

TEST_F(DockerEngine, AnUploadThatIsCutShortFailsWithTheEnginesReason) {
  auto served = Serve(Reply(500, R"({"message":"no space"})"));
  EXPECT_EQ(Message(engine_.Upload("/images", EndlessSource).status()),
            "Docker answered 500: no space");
  served = Serve(Reply(200, "{}"));
  EXPECT_FALSE(engine_.Upload("/images", EndlessSource).ok());
}

TEST_F(DockerEngine, APathCannotChangeTheRequest) {
  EXPECT_THAT(Message(engine_.Get("/a HTTP/1.1\r\n").status()), HasSubstr("cannot ask Docker"));
  EXPECT_FALSE(WaitFor(listener_.get(), POLLIN, absl::InfinitePast()).ok()) << "it connected";
  EXPECT_EQ(Escape("aZ9-._~ /&%\n\xff"), "aZ9-._~%20%2F%26%25%0A%FF");
}

}  // namespace
}  // namespace sandy::docker::engine_test

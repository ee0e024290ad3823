#include "client/oauth/redirect.h"

#include <netinet/in.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <deque>
#include <optional>
#include <vector>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"

namespace sandy::oauth {
namespace {

// Browsers open spare connections that stay silent, so several are read at once.
constexpr size_t kMaxVisitors = 32;
constexpr size_t kMaxVisitBytes = 64 * kKiB;

absl::StatusOr<UniqueFd> ListenOnLoopback(uint16_t& port) {
  ASSIGN_OR_RETURN(UniqueFd listener,
                   OwnFd(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket"));
  const int on = 1;
  RETURN_IF_ERROR(
      Sys(setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt"));
  sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  RETURN_IF_ERROR(Sys(bind(listener.get(), generic, size), "bind"));
  RETURN_IF_ERROR(Sys(listen(listener.get(), kMaxVisitors), "listen"));
  RETURN_IF_ERROR(Sys(getsockname(listener.get(), generic, &size), "getsockname"));
  port = ntohs(address.sin_port);
  return listener;
}

// Returns false at the end of the input, or if `text` has grown too long.
bool ReadMore(int fd, std::string& text) {
  std::array<char, 4 * kKiB> buffer;
  const ssize_t count = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
  if (count > 0) text.append(buffer.data(), count);
  return count > 0 && text.size() <= kMaxVisitBytes;
}

// One call of Await.
class RedirectWait {
 public:
  RedirectWait(const std::string& state, int listener, int input, const Say& say)
      : state_(state), listener_(listener), input_(input), say_(say) {}

  const std::optional<Form>& found() const { return found_; }
  bool CanGoOn() const { return listener_ >= 0 || input_ >= 0; }

  absl::Status Step(absl::Time deadline) {
    std::vector<pollfd> events = {{listener_, POLLIN}, {input_, POLLIN}};
    for (const Visitor& visitor : visitors_) events.push_back({visitor.socket.get(), POLLIN});
    RETURN_IF_ERROR(
        Sys(TEMP_FAILURE_RETRY(poll(events.data(), events.size(), PollTimeout(deadline))), "poll"));
    for (size_t i = 0; i < visitors_.size(); ++i) {
      if (events[i + 2].revents != 0) Serve(visitors_[i]);
    }
    std::erase_if(visitors_, [](const Visitor& visitor) { return visitor.is_done; });
    if (events[0].revents != 0) Accept();
    if (events[1].revents != 0) ReadPasted();
    return absl::OkStatus();
  }

 private:
  struct Visitor {
    UniqueFd socket;
    std::string request;
    bool is_done = false;
  };

  // `line` is a URL, or the first line of a request.
  bool Take(absl::string_view line) {
    const absl::string_view rest = line.substr(line.find('?') + 1);
    Form query = DecodeForm(rest.substr(0, rest.find_first_of(" \t\r#\"'")));
    if (FieldOf(query, "state") != state_) return false;
    if (!found_) found_ = std::move(query);
    return true;
  }

  void Accept() {
    absl::StatusOr<UniqueFd> accepted =
        OwnFd(accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK), "accept");
    if (!accepted.ok()) return;
    if (visitors_.size() == kMaxVisitors) visitors_.pop_front();
    visitors_.push_back({*std::move(accepted)});
  }

  void Serve(Visitor& visitor) {
    visitor.is_done = !ReadMore(visitor.socket.get(), visitor.request);
    if (!absl::StrContains(visitor.request, "\r\n\r\n")) return;
    visitor.is_done = true;
    const bool is_ours = Take(visitor.request.substr(0, visitor.request.find('\r')));
    const absl::string_view page = is_ours ? "Close this page, and go back to your terminal.\n"
                                           : "This is not the login that Sandy is waiting for.\n";
    const std::string reply =
        absl::StrCat("HTTP/1.1 ", is_ours ? "200 OK" : "400 Bad Request",
                     "\r\nContent-Type: text/plain\r\nCache-Control: no-store\r\nConnection: close"
                     "\r\nContent-Length: ",
                     page.size(), "\r\n\r\n", page);
    send(visitor.socket.get(), reply.data(), reply.size(), MSG_NOSIGNAL);
  }

  void ReadPasted() {
    if (!ReadMore(input_, pasted_)) {
      input_ = -1;
      pasted_ += '\n';
    }
    for (size_t end = 0; (end = pasted_.find('\n')) != std::string::npos;
         pasted_.erase(0, end + 1)) {
      const std::string line = pasted_.substr(0, end);
      // The address that the user was asked to open has the same state.
      if (absl::StripAsciiWhitespace(line).empty() ||
          (!absl::StrContains(line, "code_challenge=") && Take(line))) {
        continue;
      }
      say_("That is not where this login sent your browser. Paste the whole of its last address.");
    }
  }

  const std::string& state_;
  const int listener_;
  int input_;
  const Say& say_;
  std::deque<Visitor> visitors_;
  std::string pasted_;
  std::optional<Form> found_;
};

}  // namespace

absl::StatusOr<RedirectReceiver> RedirectReceiver::Listen(const std::string& configured_uri,
                                                          const Say& say) {
  RedirectReceiver receiver;
  if (configured_uri.empty()) {
    uint16_t port = 0;
    ASSIGN_OR_RETURN(receiver.socket_, ListenOnLoopback(port));
    receiver.uri_ = absl::StrCat("http://127.0.0.1:", port, "/callback");
    return receiver;
  }
  receiver.uri_ = configured_uri;
  ASSIGN_OR_RETURN(Url url, Url::Parse(configured_uri));
  if (absl::StatusOr<UniqueFd> listener = ListenOnLoopback(url.at.port); listener.ok()) {
    receiver.socket_ = *std::move(listener);
  } else {
    say(absl::StrCat("Sandy cannot listen on port ", url.at.port, " (", listener.status().message(),
                     "), so you will have to paste the address."));
  }
  return receiver;
}

absl::StatusOr<Form> RedirectReceiver::Await(const std::string& state, int input,
                                             absl::Time deadline, const Say& say) const {
  RedirectWait wait(state, socket_.get(), input, say);
  while (!wait.found()) {
    if (!wait.CanGoOn()) return absl::AbortedError("the input ended with no address; try again");
    if (absl::Now() >= deadline) return absl::DeadlineExceededError("nobody logged in; try again");
    RETURN_IF_ERROR(wait.Step(deadline));
  }
  return *wait.found();
}

}  // namespace sandy::oauth

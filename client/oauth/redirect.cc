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

// Updates `address` with the port that it got.
template <typename Address>
absl::StatusOr<UniqueFd> ListenAt(int family, Address& address) {
  ASSIGN_OR_RETURN(UniqueFd listener,
                   OwnFd(socket(family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), "socket"));
  const int on = 1;
  RETURN_IF_ERROR(
      Sys(setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt"));
  socklen_t size = sizeof address;
  auto* const generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener.get(), generic, size) < 0) {
    return errno == EADDRINUSE ? absl::AlreadyExistsError("it is taken") : ErrnoError("bind");
  }
  RETURN_IF_ERROR(Sys(listen(listener.get(), kMaxVisitors), "listen"));
  RETURN_IF_ERROR(Sys(getsockname(listener.get(), generic, &size), "getsockname"));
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
  RedirectWait(const std::string& state, std::array<int, 2> listeners, int input, const Say& say)
      : state_(state), listeners_(listeners), input_(input), say_(say) {}

  const std::optional<Form>& found() const { return found_; }

  absl::Status Step(absl::Time deadline) {
    std::vector<pollfd> events = {
        {listeners_[0], POLLIN}, {listeners_[1], POLLIN}, {input_, POLLIN}};
    for (const Visitor& visitor : visitors_) events.push_back({visitor.socket.get(), POLLIN});
    RETURN_IF_ERROR(
        Sys(TEMP_FAILURE_RETRY(poll(events.data(), events.size(), PollTimeout(deadline))), "poll"));
    for (size_t i = 0; i < visitors_.size(); ++i) {
      if (events[i + 3].revents != 0) Serve(visitors_[i]);
    }
    std::erase_if(visitors_, [](const Visitor& visitor) { return visitor.is_done; });
    if (events[0].revents != 0) Accept(listeners_[0]);
    if (events[1].revents != 0) Accept(listeners_[1]);
    if (events[2].revents != 0) ReadPasted();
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

  void Accept(int listener) {
    absl::StatusOr<UniqueFd> accepted =
        OwnFd(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC | SOCK_NONBLOCK), "accept");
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
  const std::array<int, 2> listeners_;
  int input_;
  const Say& say_;
  std::deque<Visitor> visitors_;
  std::string pasted_;
  std::optional<Form> found_;
};

}  // namespace

absl::StatusOr<RedirectReceiver> RedirectReceiver::Listen(const std::string& configured_uri) {
  RedirectReceiver receiver;
  sockaddr_in ipv4 = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
  if (configured_uri.empty()) {
    ASSIGN_OR_RETURN(receiver.ipv4_, ListenAt(AF_INET, ipv4));
    receiver.uri_ = absl::StrCat("http://127.0.0.1:", ntohs(ipv4.sin_port), "/callback");
    return receiver;
  }
  receiver.uri_ = configured_uri;
  ASSIGN_OR_RETURN(const Url url, Url::Parse(configured_uri));
  const auto failure = [&url](const absl::Status& why) {
    return absl::FailedPreconditionError(absl::StrCat("cannot listen on port ", url.at.port,
                                                      " of auth.redirect_uri: ", why.message()));
  };
  ipv4.sin_port = htons(url.at.port);
  absl::StatusOr<UniqueFd> listener = ListenAt(AF_INET, ipv4);
  if (!listener.ok()) return failure(listener.status());
  receiver.ipv4_ = *std::move(listener);
  if (url.at.host != "localhost") return receiver;
  // Browsers try ::1 first. Any other failure means that this host has no IPv6.
  sockaddr_in6 ipv6 = {
      .sin6_family = AF_INET6, .sin6_port = ipv4.sin_port, .sin6_addr = in6addr_loopback};
  listener = ListenAt(AF_INET6, ipv6);
  if (absl::IsAlreadyExists(listener.status())) return failure(listener.status());
  if (listener.ok()) receiver.ipv6_ = *std::move(listener);
  return receiver;
}

absl::StatusOr<Form> RedirectReceiver::Await(const std::string& state, int input,
                                             absl::Time deadline, const Say& say) const {
  RedirectWait wait(state, {ipv4_.get(), ipv6_.get()}, input, say);
  while (!wait.found()) {
    if (absl::Now() >= deadline) return absl::DeadlineExceededError("nobody logged in; try again");
    RETURN_IF_ERROR(wait.Step(deadline));
  }
  return *wait.found();
}

}  // namespace sandy::oauth

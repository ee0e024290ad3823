#include "tests/unit/gateway/loopback.h"

#include <net/if.h>
#include <netinet/in.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <array>
#include <csignal>
#include <system_error>

#include <curl/curl.h>
#include <gtest/gtest.h>

#include "lib/base/file.h"

namespace sandy::gateway::loopback {
namespace {

// GoogleTest reports the exception and ends the test, which cannot go on without its network.
int Must(int result, const char* operation) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), operation);
  return result;
}

// Its calls give up after kPatienceSeconds, as do those of the sockets that it accepts.
UniqueFd NewSocket(int type) {
  UniqueFd made(Must(socket(AF_INET, type | SOCK_CLOEXEC, 0), "socket"));
  const timeval patience = {.tv_sec = kPatienceSeconds};
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO}) {
    Must(setsockopt(made.get(), SOL_SOCKET, option, &patience, sizeof patience), "setsockopt");
  }
  return made;
}

sockaddr_in SocketAddress(uint32_t address, uint16_t port) {
  return {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(address)}};
}

size_t KeepBody(char* data, size_t, size_t size, void* body) {
  static_cast<std::string*>(body)->append(data, size);
  return size;
}

size_t HangUp(char* data, size_t, size_t size, void* body) {
  static_cast<std::string*>(body)->append(data, size);
  return 0;
}

// The gateway chooses HTTP/1.1 whenever a client offers it, as libcurl always does.
CURLcode OfferOnlyHttp2(CURL*, void* context, void*) {
  constexpr auto kOffer = std::to_array<unsigned char>({2, 'h', '2'});
  return SSL_CTX_set_alpn_protos(static_cast<SSL_CTX*>(context), kOffer.data(), kOffer.size()) == 0
             ? CURLE_OK
             : CURLE_SSL_CONNECT_ERROR;
}

Owned<curl_slist> ToList(const std::vector<std::string>& lines) {
  curl_slist* list = nullptr;
  for (const std::string& line : lines) list = curl_slist_append(list, line.c_str());
  return {list, curl_slist_free_all};
}

ClientReply Perform(ClientRequest request) {
  ClientReply reply;
  const Owned<curl_slist> headers = ToList(request.headers);
  const Owned<curl_slist> route = ToList({"::" + request.address + ":"});
  curl_blob roots = {.data = request.ca_pem.data(), .len = request.ca_pem.size()};
  const Owned<CURL> curl(curl_easy_init(), curl_easy_cleanup);
  const auto set = [&](CURLoption option, auto value) {
    EXPECT_EQ(curl_easy_setopt(curl.get(), option, value), CURLE_OK) << option;
  };
  set(CURLOPT_URL, request.url.c_str());
  set(CURLOPT_CONNECT_TO, route.get());
  set(CURLOPT_PROXY, "");
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TIMEOUT, long{kPatienceSeconds});
  set(CURLOPT_CAINFO_BLOB, &roots);
  set(CURLOPT_HTTPHEADER, headers.get());
  set(CURLOPT_WRITEFUNCTION, request.hangs_up ? HangUp : KeepBody);
  set(CURLOPT_WRITEDATA, &reply.body);
  if (request.http2) set(CURLOPT_SSL_CTX_FUNCTION, OfferOnlyHttp2);
  if (!request.body.empty()) set(CURLOPT_POSTFIELDS, request.body.c_str());
  if (!request.aws_keys.empty()) {
    set(CURLOPT_AWS_SIGV4, "aws:amz:us-east-1:ec2");
    set(CURLOPT_USERPWD, request.aws_keys.c_str());
  }
  if (const CURLcode code = curl_easy_perform(curl.get())) reply.error = curl_easy_strerror(code);
  long version = 0;
  curl_easy_getinfo(curl.get(), CURLINFO_RESPONSE_CODE, &reply.status);
  curl_easy_getinfo(curl.get(), CURLINFO_HTTP_VERSION, &version);
  reply.http2 = version == CURL_HTTP_VERSION_2_0;
  return reply;
}

}  // namespace

PrivateNetwork::PrivateNetwork() : original_(Open("/proc/thread-self/ns/net", O_RDONLY).value()) {
  Must(unshare(CLONE_NEWNET), "make a network namespace, which needs root");
  ifreq device = {.ifr_ifrn = {"lo"}};
  device.ifr_flags = IFF_UP;
  Must(ioctl(NewSocket(SOCK_DGRAM).get(), SIOCSIFFLAGS, &device), "bring loopback up");
  std::signal(SIGPIPE, SIG_IGN);  // Tests write to peers that have hung up.
}

PrivateNetwork::~PrivateNetwork() { EXPECT_EQ(setns(original_.get(), CLONE_NEWNET), 0); }

UniqueFd Bind(int type, uint16_t port) {
  UniqueFd made = NewSocket(type);
  const int on = 1;
  Must(setsockopt(made.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on), "setsockopt");
  const sockaddr_in address = SocketAddress(INADDR_ANY, port);
  Must(bind(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
  if (type == SOCK_STREAM) Must(listen(made.get(), SOMAXCONN), "listen");
  return made;
}

UniqueFd Connect(int type, uint16_t port) {
  UniqueFd made = NewSocket(type);
  const sockaddr_in address = SocketAddress(INADDR_LOOPBACK, port);
  Must(connect(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "connect");
  return made;
}

std::future<ClientReply> Fetch(ClientRequest request) {
  static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  EXPECT_EQ(started, CURLE_OK);
  return std::async(std::launch::async, Perform, std::move(request));
}

ServerConnection::ServerConnection(UniqueFd socket, SSL* tls)
    : socket_(std::move(socket)),
      stream_(BIO_new_socket(socket_.get(), BIO_NOCLOSE), BIO_free_all) {
  if (tls == nullptr) return;
  SSL_set_accept_state(tls);
  BIO* const secured = BIO_new(BIO_f_ssl());
  BIO_set_ssl(secured, tls, BIO_CLOSE);
  stream_.reset(BIO_push(secured, stream_.release()));
}

absl::StatusOr<ServerConnection::Received> ServerConnection::ReadRequest() {
  HttpParser parser(HttpParser::Kind::kRequest);
  std::string input;
  std::string body;
  while (!parser.done()) {
    std::array<char, 16384> buffer;
    const int count = BIO_read(stream_.get(), buffer.data(), buffer.size());
    if (count <= 0) return absl::AbortedError("the request broke off");
    input.append(buffer.data(), count);
    RETURN_IF_ERROR(parser.Feed(input, body));
    RETURN_IF_ERROR(parser.Feed(input, body));  // The call that ends the head takes no more.
  }
  return Received{parser.head(), body};
}

bool ServerConnection::Write(absl::string_view bytes) {
  while (!bytes.empty()) {
    const int count = BIO_write(stream_.get(), bytes.data(), static_cast<int>(bytes.size()));
    if (count <= 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

bool ServerConnection::IsClosedByPeer() {
  char next = 0;
  return BIO_read(stream_.get(), &next, 1) <= 0 && !BIO_should_retry(stream_.get());
}

UpstreamServer::UpstreamServer()
    : listener_(Bind(SOCK_STREAM, kPort)),
      authority_(CertificateAuthority::Create().value()),
      handshake_{.admit = [](const std::string& name) { return name; }} {}

ServerConnection UpstreamServer::Accept(bool tls) {
  UniqueFd accepted(Must(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC), "accept"));
  return {std::move(accepted),
          tls ? authority_->NewSession(handshake_).value().release() : nullptr};
}

bool UpstreamServer::HasWaitingConnection() const {
  return WaitFor(listener_.get(), POLLIN, absl::InfinitePast()).ok();
}

}  // namespace sandy::gateway::loopback

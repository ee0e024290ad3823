#include "sandyd/docker/engine.h"

#include <memory>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <curl/curl.h>

#include "lib/base/limits.h"
#include "lib/base/local_socket.h"
#include "lib/base/text.h"

namespace sandy::docker {
namespace {

constexpr size_t kMaxReplyBytes = 16 * kMiB;
constexpr long kCallSeconds = 25;
constexpr long kUploadSeconds = 900;

size_t Collect(char* data, size_t /*one*/, size_t size, void* reply) {
  std::string& text = *static_cast<std::string*>(reply);
  if (text.size() + size > kMaxReplyBytes) return 0;
  text.append(data, size);
  return size;
}

// An import reports its failure in the last line of a reply whose status is 200.
absl::StatusOr<Json> Interpret(long code, const std::string& reply) {
  Json last;
  for (const absl::string_view line : absl::StrSplit(reply, '\n', absl::SkipWhitespace())) {
    last = Json::parse(line.begin(), line.end(), nullptr, /*allow_exceptions=*/false);
  }
  const std::string error = Text(last, code < 300 ? "/error" : "/message");
  if (code < 300 && error.empty() && !last.is_discarded()) return last;
  return absl::Status(code == 404 ? absl::StatusCode::kNotFound : absl::StatusCode::kUnavailable,
                      absl::StrCat("Docker answered ", code, ": ",
                                   Printable(Utf8Prefix(error.empty() ? reply : error, 1 * kKiB))));
}

int NoteSocket(void* noted, curl_socket_t socket, curlsocktype /*purpose*/) {
  *static_cast<int*>(noted) = socket;
  return CURL_SOCKOPT_OK;
}

// Runs once the socket is connected, and before anything is sent.
int RequireRoot(void* noted, char* /*host*/, char* /*own*/, int /*port*/, int /*own_port*/) {
  const absl::StatusOr<ucred> peer = PeerOf(*static_cast<int*>(noted));
  return peer.ok() && peer->uid == 0 ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
}

absl::StatusOr<Json> Exchange(const std::string& socket_path, const std::string& path,
                              const char* content_type, const std::function<void(CURL*)>& set_up) {
  const std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers(
      curl_slist_append(nullptr, content_type), curl_slist_free_all);
  const std::unique_ptr<CURL, void (*)(CURL*)> handle(curl_easy_init(), curl_easy_cleanup);
  if (!handle || !headers) return absl::InternalError("cannot start libcurl");
  CURL* const curl = handle.get();
  int socket = -1;
  std::string reply;
  curl_easy_setopt(curl, CURLOPT_UNIX_SOCKET_PATH, socket_path.c_str());
  curl_easy_setopt(curl, CURLOPT_SOCKOPTFUNCTION, NoteSocket);
  curl_easy_setopt(curl, CURLOPT_SOCKOPTDATA, &socket);
  curl_easy_setopt(curl, CURLOPT_PREREQFUNCTION, RequireRoot);
  curl_easy_setopt(curl, CURLOPT_PREREQDATA, &socket);
  curl_easy_setopt(curl, CURLOPT_URL, ("http://docker" + path).c_str());
  curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers.get());
  curl_easy_setopt(curl, CURLOPT_TIMEOUT, kCallSeconds);
  curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, Collect);
  curl_easy_setopt(curl, CURLOPT_WRITEDATA, &reply);
  set_up(curl);
  const CURLcode result = curl_easy_perform(curl);
  if (result == CURLE_ABORTED_BY_CALLBACK)
    return absl::UnavailableError("the engine is not root's");
  if (result != CURLE_OK) {
    return absl::UnavailableError(
        absl::StrCat("Docker did not answer: ", curl_easy_strerror(result)));
  }
  long code = 0;
  curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &code);
  return Interpret(code, reply);
}

}  // namespace

absl::StatusOr<Json> Engine::Send(const char* method, const std::string& path,
                                  const Json& body) const {
  const std::string text = body.is_null() ? "" : body.dump();
  return Exchange(socket_path_, path, "Content-Type: application/json", [&](CURL* curl) {
    curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, method);
    if (absl::string_view(method) == "POST")
      curl_easy_setopt(curl, CURLOPT_POSTFIELDS, text.c_str());
  });
}

absl::Status Engine::Delete(const std::string& path) const {
  const absl::Status deleted = Send("DELETE", path, nullptr).status();
  return absl::IsNotFound(deleted) ? absl::OkStatus() : deleted;
}

absl::StatusOr<Json> Engine::Upload(const std::string& path, const Source& source) const {
  struct Feed {
    const Source& source;
    absl::Status status;
  } feed = {source};
  const curl_read_callback next = [](char* buffer, size_t, size_t size, void* data) -> size_t {
    Feed& own = *static_cast<Feed*>(data);
    const absl::StatusOr<size_t> count = own.source(buffer, size);
    own.status = count.status();
    return count.value_or(CURL_READFUNC_ABORT);
  };
  absl::StatusOr<Json> reply =
      Exchange(socket_path_, path, "Content-Type: application/x-tar", [&](CURL* curl) {
        curl_easy_setopt(curl, CURLOPT_POST, 1L);
        curl_easy_setopt(curl, CURLOPT_READFUNCTION, next);
        curl_easy_setopt(curl, CURLOPT_READDATA, &feed);
        curl_easy_setopt(curl, CURLOPT_TIMEOUT, kUploadSeconds);
      });
  RETURN_IF_ERROR(feed.status);
  return reply;
}

std::string Escape(const std::string& text) {
  const std::unique_ptr<char, void (*)(void*)> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())), curl_free);
  return escaped ? escaped.get() : "";
}

}  // namespace sandy::docker

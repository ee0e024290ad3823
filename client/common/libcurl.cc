#include "client/common/libcurl.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>

namespace sandy::client {
namespace {

constexpr int kExitMissingLibrary = 127;

void* ExitUnlessFound(void* found) {
  if (found != nullptr) return found;
  std::fputs("fatal: cannot load libcurl: ", stderr);
  std::fputs(dlerror(), stderr);
  std::fputs("\n", stderr);
  _exit(kExitMissingLibrary);
}

Libcurl LoadLibcurl() {
  void* const library = ExitUnlessFound(dlopen("libcurl.so.4", RTLD_NOW));
  const auto find = [library]<typename Function>(Function*& function, const char* name) {
    function = reinterpret_cast<Function*>(ExitUnlessFound(dlsym(library, name)));
  };
  Libcurl curl = {};
  find(curl.easy_cleanup, "curl_easy_cleanup");
  find(curl.easy_escape, "curl_easy_escape");
  find(curl.easy_getinfo, "curl_easy_getinfo");
  find(curl.easy_init, "curl_easy_init");
  find(curl.easy_perform, "curl_easy_perform");
  find(curl.easy_reset, "curl_easy_reset");
  find(curl.easy_setopt, "curl_easy_setopt");
  find(curl.easy_strerror, "curl_easy_strerror");
  find(curl.easy_unescape, "curl_easy_unescape");
  find(curl.free, "curl_free");
  find(curl.global_init, "curl_global_init");
  find(curl.slist_append, "curl_slist_append");
  find(curl.slist_free_all, "curl_slist_free_all");
  find(curl.url, "curl_url");
  find(curl.url_cleanup, "curl_url_cleanup");
  find(curl.url_get, "curl_url_get");
  find(curl.url_set, "curl_url_set");
  return curl;
}

}  // namespace

const Libcurl& Curl() {
  static const Libcurl kCurl = LoadLibcurl();
  return kCurl;
}

}  // namespace sandy::client

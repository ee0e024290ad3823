#pragma once

#include <curl/curl.h>

namespace sandy::client {

// The functions of libcurl that Sandy calls, each without its `curl_` prefix.
struct Libcurl {
  decltype(&curl_easy_cleanup) easy_cleanup;
  decltype(&curl_easy_escape) easy_escape;
  decltype(&curl_easy_getinfo) easy_getinfo;
  decltype(&curl_easy_init) easy_init;
  decltype(&curl_easy_perform) easy_perform;
  decltype(&curl_easy_reset) easy_reset;
  decltype(&curl_easy_setopt) easy_setopt;
  decltype(&curl_easy_strerror) easy_strerror;
  decltype(&curl_easy_unescape) easy_unescape;
  decltype(&curl_free) free;
  decltype(&curl_global_init) global_init;
  decltype(&curl_slist_append) slist_append;
  decltype(&curl_slist_free_all) slist_free_all;
  decltype(&curl_url) url;
  decltype(&curl_url_cleanup) url_cleanup;
  decltype(&curl_url_get) url_get;
  decltype(&curl_url_set) url_set;
};

// Loads libcurl on the first call. It brings about thirty more libraries, which would double the
// start-up time of sandyctl, although few commands need it. If it is missing, the process ends as
// it would have at its start: with the loader's message and status 127. Thread-safe.
const Libcurl& Curl();

}  // namespace sandy::client

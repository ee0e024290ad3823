#pragma once

#include <list>
#include <map>
#include <string>

#include "gateway/daemon_link.h"
#include "gateway/net/async.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// Asks a run's client for credentials that it supplies on demand, so that no login starts until a
// request needs it. Sources are named as in lib/base/credential_sources.h.
class CredentialRequests {
 public:
  CredentialRequests(Executor executor, DaemonLink& daemon, const OpenRun& open);

  // Returns at once unless the source's credentials are missing or were rejected. Then it asks for
  // them, and returns when the client has answered or the wait times out.
  Task<void> Await(std::string source);

  // The server no longer takes the source's credentials, so the next request asks for new ones.
  void Rejected(const std::string& source);

  void Answered(const std::string& source, bool with_credentials);

  // Ends all waits, now and later.
  void Close();

 private:
  struct Source {
    bool is_needed = false;
    bool is_asked = false;
    int times_asked = 0;
    Clock::time_point not_before;
  };

  void WakeAll();

  Executor executor_;
  DaemonLink& daemon_;
  std::string run_id_;
  std::map<std::string, Source> sources_;  // Only those that are supplied on demand.
  std::list<Signal> waiters_;
  bool closed_ = false;
};

}  // namespace sandy::gateway

#include "gateway/net/connection_cache.h"

#include <algorithm>

#include "gateway/limits.h"

namespace sandy::gateway {
namespace {

// Gives the time at which the next entry expires.
template <typename List>
Clock::time_point Trim(List& list) {
  list.remove_if([now = Clock::now()](const auto& kept) { return kept.until <= now; });
  while (list.size() > kMaxCachedConnections) list.pop_back();
  Clock::time_point next = Clock::time_point::max();
  for (const auto& kept : list) next = std::min(next, kept.until);
  return next;
}

}  // namespace

void ConnectionCache::KeepConnection(std::string route, std::unique_ptr<Stream> stream,
                                     Clock::time_point since) {
  connections_.push_front({std::move(route), since + kCachedConnectionTime, std::move(stream)});
  Sweep();
}

std::unique_ptr<Stream> ConnectionCache::TakeConnection(const std::string& route) {
  connections_.remove_if(
      [&](const auto& kept) { return kept.route == route && !kept.value->IsQuiet(); });
  const auto found = std::ranges::find(connections_, route, &Kept<std::unique_ptr<Stream>>::route);
  if (found == connections_.end()) return nullptr;
  std::unique_ptr<Stream> taken = std::move(found->value);
  connections_.erase(found);
  return taken;
}

void ConnectionCache::KeepSession(std::string route, Owned<SSL_SESSION> session) {
  if (!session) return;
  sessions_.push_front({std::move(route), Clock::now() + kCachedSessionTime, std::move(session)});
  Sweep();
}

Owned<SSL_SESSION> ConnectionCache::FindSession(const std::string& route) const {
  const auto found = std::ranges::find(sessions_, route, &Kept<Owned<SSL_SESSION>>::route);
  return {found == sessions_.end() ? nullptr : SSL_SESSION_dup(found->value.get()),
          SSL_SESSION_free};
}

void ConnectionCache::Sweep() {
  timer_.expires_at(std::min(Trim(connections_), Trim(sessions_)));
  timer_.async_wait([this](const boost::system::error_code& superseded) {
    if (!superseded) Sweep();
  });
}

}  // namespace sandy::gateway

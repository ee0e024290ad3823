#include "gateway/net/resolver.h"

#include <algorithm>

#include <boost/asio/post.hpp>

#include "gateway/limits.h"
#include "lib/base/thread.h"

namespace sandy::gateway {
namespace {

bool HasLeft(const std::weak_ptr<Resolver::Lookup>& asker) { return asker.expired(); }

}  // namespace

std::shared_ptr<Resolver::Lookup> Resolver::Start(const std::string& name) {
  auto lookup = std::make_shared<Lookup>(executor_);
  const auto [entry, is_new] = askers_.try_emplace(name);
  std::erase_if(entry->second, HasLeft);
  entry->second.push_back(lookup);
  if (is_new) queued_.push_back(name);
  StartQueued();
  return lookup;
}

void Resolver::StartQueued() {
  for (; running_ < kMaxLookupsAtOnce && !queued_.empty(); queued_.pop_front()) {
    const std::string& name = queued_.front();
    if (std::ranges::all_of(askers_[name], HasLeft)) {
      askers_.erase(name);
      continue;
    }
    absl::StatusOr<std::jthread> thread =
        StartThread([this, name] { Deliver(name, LookUpHost(name)); });
    // The user may be out of threads. The end of a running lookup frees one.
    if (!thread.ok() && running_ > 0) return;
    ++running_;
    if (thread.ok()) {
      thread->detach();
    } else {
      Deliver(name, absl::UnavailableError("the DNS lookup failed: " + Message(thread.status())));
    }
  }
}

void Resolver::Deliver(const std::string& name, Answer answer) {
  asio::post(executor_, [this, name, answer = std::move(answer)] { Finish(name, answer); });
}

void Resolver::Finish(const std::string& name, const Answer& answer) {
  --running_;
  const auto finished = askers_.extract(name);
  for (const std::weak_ptr<Lookup>& asker : finished.mapped()) {
    if (const std::shared_ptr<Lookup> lookup = asker.lock()) {
      lookup->answer = answer;
      lookup->finished.Notify();
    }
  }
  StartQueued();
}

}  // namespace sandy::gateway

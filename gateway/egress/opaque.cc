#include "gateway/egress/opaque.h"

#include <optional>
#include <string>

namespace sandy::gateway {
namespace {

// Copies one direction, and passes its orderly end on. A failure ends the other direction too.
class Pump {
 public:
  Pump(const Executor& executor, Stream& from, Stream& to)
      : from_(from), to_(to), ended_(executor) {
    Spawn(executor, Work());
  }

  // Must be awaited before this object or its streams go.
  Task<absl::Status> Join() {
    while (!outcome_) co_await ended_.Wait();
    co_return *outcome_;
  }

  uint64_t bytes() const { return bytes_; }

 private:
  Task<absl::Status> Copy() {
    std::string piece;
    while (true) {
      const absl::Status read = co_await from_.ReadSome(piece, kNoTimeout);
      if (absl::IsOutOfRange(read)) co_return absl::OkStatus();
      CO_RETURN_IF_ERROR(read);
      CO_RETURN_IF_ERROR(co_await to_.Write(piece));
      bytes_ += piece.size();
    }
  }

  Task<void> Work() {
    const absl::Status copied = co_await Copy();
    if (copied.ok()) {
      to_.FinishWriting();
    } else {
      from_.Close();
      to_.Close();
    }
    outcome_ = copied;
    ended_.Notify();
  }

  Stream& from_;
  Stream& to_;
  Signal ended_;
  std::optional<absl::Status> outcome_;
  uint64_t bytes_ = 0;
};

}  // namespace

Task<void> RelayOpaque(Run& run, const ServerAddress& server, Stream& client,
                       UpstreamConnection& upstream_connection) {
  Intent intent;
  intent.set_run_id(run.id());
  intent.set_kind(Intent::REQUEST);
  intent.set_host(server.host);
  intent.mutable_egress()->set_port(server.port);
  intent.mutable_egress()->set_opaque(true);
  Task<Verdict> question = run.shared().daemon.Ask(std::move(intent));
  const Verdict verdict = co_await std::move(question);
  if (!verdict.allowed()) co_return;

  UpstreamRoute route;
  route.upstream = verdict.upstream();
  route.upstream.set_tls(false);  // Any TLS is the script's own.
  absl::Status outcome = co_await upstream_connection.Open(route);
  Completion completion;
  if (outcome.ok()) {
    Pump up(run.shared().executor, client, upstream_connection.stream());
    Pump down(run.shared().executor, upstream_connection.stream(), client);
    outcome = co_await up.Join();
    const absl::Status received = co_await down.Join();
    outcome.Update(received);
    completion.set_request_bytes(up.bytes());
    completion.set_response_bytes(down.bytes());
  }
  completion.set_id(verdict.id());
  completion.set_run_id(run.id());
  completion.set_error(Message(outcome));
  run.shared().daemon.Complete(std::move(completion));
}

}  // namespace sandy::gateway

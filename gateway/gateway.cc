#include "gateway/gateway.h"

#include <cstdlib>
#include <iostream>
#include <map>

#include <boost/asio/io_context.hpp>

#include "gateway/connections.h"
#include "gateway/credentials/fetch.h"
#include "gateway/filters/mask_texts.h"
#include "gateway/limits.h"
#include "gateway/webhooks/delivery.h"
#include "lib/base/file.h"
#include "lib/base/names.h"

namespace sandy::gateway {
namespace {

constexpr size_t kMaxCatalogBytes = 16 * kMiB;

// No destructor runs: nothing needs one, and a lookup's thread may still use the resolver.
[[noreturn]] void Exit(const absl::Status& why) {
  if (absl::IsAborted(why)) std::_Exit(EXIT_SUCCESS);
  std::cerr << "sandy-gateway: " + Message(why) + "\n";
  std::_Exit(EXIT_FAILURE);
}

// The runs that sandyd has opened and not yet closed.
class Runs {
 public:
  explicit Runs(const SharedState& shared) : shared_(shared) {}

  Task<void> FollowDaemon() {
    Task<absl::Status> receive = shared_.daemon.Receive(std::bind_front(&Runs::Handle, this));
    const absl::Status ended = co_await std::move(receive);
    Exit(ended);
  }

 private:
  struct Entry {
    std::shared_ptr<Run> run;
    std::vector<std::shared_ptr<Listener>> listeners;
  };

  absl::Status Handle(const ToGateway& message, std::vector<UniqueFd> fds) {
    if (message.has_open_run()) return Open(message.open_run(), std::move(fds));
    if (message.has_renew()) {
      // A renewal may arrive after its run has closed.
      const auto found = runs_.find(message.renew().run_id());
      if (found != runs_.end()) found->second.run->RenewCredentials(message.renew());
    } else if (message.has_close_run()) {
      Close(message.close_run().run_id());
    } else if (message.has_configure()) {
      shared_.network = message.configure();
    } else if (message.has_mask_texts()) {
      shared_.daemon.SendTextsMasked(AnswerMaskTexts(message.mask_texts(), fds));
    } else if (message.has_call_webhook()) {
      Spawn(shared_.executor, DeliverToWebhook(shared_, message.call_webhook()));
    } else if (message.has_fetch_credentials()) {
      Spawn(shared_.executor, AnswerFetchCredentials(shared_, message.fetch_credentials()));
    } else {
      return absl::InternalError("sandyd sent an unknown message; are the two of one version?");
    }
    return absl::OkStatus();
  }

  absl::Status Open(const OpenRun& open, std::vector<UniqueFd> fds) {
    const bool has_file = open.has_body_file() || open.is_replay();
    if (runs_.contains(open.run_id()) ||
        std::cmp_not_equal(fds.size(), open.listeners_size() + (has_file ? 1 : 0))) {
      return absl::InternalError("sandyd opened a run twice, or without its sockets");
    }
    RETURN_IF_ERROR(Region::Parse(open.region()).status());
    UniqueFd file = has_file ? std::move(fds.back()) : UniqueFd();
    std::unique_ptr<RecordedReplies> replay;
    if (open.is_replay()) {
      ASSIGN_OR_RETURN(replay, RecordedReplies::Load(std::exchange(file, {})));
    }
    Entry& entry = runs_[open.run_id()];
    entry.run = std::make_shared<Run>(shared_, open, std::move(file), std::move(replay));
    for (int i = 0; i < open.listeners_size(); ++i) {
      ASSIGN_OR_RETURN(auto listener, Listen(entry.run, open.listeners(i), std::move(fds[i])));
      entry.listeners.push_back(std::move(listener));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::shared_ptr<Listener>> Listen(const std::shared_ptr<Run>& run,
                                                   OpenRun::Listener kind, UniqueFd socket) const {
    switch (kind) {
      case OpenRun::DNS:
        return ListenDns(run, std::move(socket));
      case OpenRun::TCP:
        return ListenTcp(shared_.executor, std::move(socket), kMaxConnectionsPerPort,
                         std::bind_front(NewTcpConnection, run));
      case OpenRun::IMDS:
        return ListenTcp(
            shared_.executor, std::move(socket), kMaxImdsConnectionsPerRun,
            [run](Tcp::socket client, bool) { return NewImdsConnection(run, std::move(client)); });
      default:
        return absl::InternalError("sandyd sent an unknown kind of listener");
    }
  }

  void Close(const std::string& run_id) {
    const auto closing = runs_.extract(run_id);
    if (!closing) {
      shared_.daemon.SendRunClosed(run_id);
      return;
    }
    for (const auto& listener : closing.mapped().listeners) listener->Close();
    closing.mapped().run->ownership().Close();
    closing.mapped().run->approved_in_flight().Close();
    closing.mapped().run->credential_requests().Close();
  }

  const SharedState& shared_;
  std::map<std::string, Entry> runs_;
};

absl::StatusOr<Catalog> LoadCatalog(const std::string& path) {
  ASSIGN_OR_RETURN(std::string text, ReadFile(path, kMaxCatalogBytes));
  return Catalog::Parse(std::move(text));
}

}  // namespace

void Serve(const Options& options, UniqueFd channel) {
  const absl::StatusOr<Catalog> catalog = LoadCatalog(options.catalog_path);
  if (!catalog.ok()) Exit(catalog.status());
  const absl::StatusOr<std::unique_ptr<CertificateAuthority>> authority =
      CertificateAuthority::Create();
  if (!authority.ok()) Exit(authority.status());

  asio::io_context loop(1);
  const auto trust = std::make_shared<TlsClientConfig>(
      TlsClientConfig::Sources{.bundle_path = options.ca_bundle_path});
  Configure network;
  DaemonLink daemon(loop.get_executor(), std::move(channel));
  MemoryBudget held_bytes(kMaxHeldBytes);
  MemoryBudget recording_bytes(kMaxRecordingBytes);
  ConnectionCache connection_cache(loop.get_executor());
  OwnershipCache ownership;
  Resolver resolver(loop.get_executor());
  AwsClocks aws_clocks;
  const SharedState shared = {
      loop.get_executor(), *catalog,         **authority, trust,    network,    daemon,
      held_bytes,          connection_cache, ownership,   resolver, aws_clocks, recording_bytes};
  Runs runs(shared);
  daemon.SendReady((*authority)->ca_pem());
  Spawn(shared.executor, runs.FollowDaemon());
  loop.run();
  Exit(absl::InternalError("the event loop ran out of work"));
}

}  // namespace sandy::gateway

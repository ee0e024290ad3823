#include "sandyd/rpc/channel_server.h"

#include <chrono>

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/server_posix.h>

#include "lib/base/limits.h"

namespace sandy {
namespace {

constexpr int kMaxThreads = 512;
constexpr int kMaxStreamsPerConnection = 128;

class RefusingService final : public grpc::CallbackGenericService {
 public:
  explicit RefusingService(const absl::Status& answer)
      : answer_(static_cast<grpc::StatusCode>(answer.raw_code()), Message(answer)) {}

  grpc::ServerGenericBidiReactor* CreateReactor(grpc::GenericCallbackServerContext*) override {
    return new Reactor(answer_);  // gRPC's callback API has reactors free themselves.
  }

 private:
  class Reactor final : public grpc::ServerGenericBidiReactor {
   public:
    explicit Reactor(const grpc::Status& answer) { Finish(answer); }
    void OnDone() override { delete this; }
  };

  const grpc::Status answer_;
};

class GrpcChannelServer final : public ChannelServer {
 public:
  GrpcChannelServer(std::shared_ptr<void> service, std::unique_ptr<grpc::Server> server)
      : service_(std::move(service)), server_(std::move(server)) {}
  GrpcChannelServer(const GrpcChannelServer&) = delete;
  GrpcChannelServer& operator=(const GrpcChannelServer&) = delete;

  ~GrpcChannelServer() override { server_->Shutdown(std::chrono::system_clock::now()); }

  void Close(absl::Time deadline) override { server_->Shutdown(absl::ToChronoTime(deadline)); }

  void Serve(UniqueFd connection) override {
    grpc::AddInsecureChannelFromFd(server_.get(), connection.Release());
  }

 private:
  const std::shared_ptr<void> service_;
  const std::unique_ptr<grpc::Server> server_;
};

absl::StatusOr<std::unique_ptr<ChannelServer>> Build(grpc::ServerBuilder& builder,
                                                     std::shared_ptr<void> service,
                                                     size_t max_message_bytes) {
  grpc::ResourceQuota quota;
  builder.SetResourceQuota(quota.SetMaxThreads(kMaxThreads));
  builder.SetMaxReceiveMessageSize(static_cast<int>(max_message_bytes));
  builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxStreamsPerConnection);
  builder.AddChannelArgument(GRPC_ARG_ENABLE_CHANNELZ, 0);
  // Disable compression, so that no client can make root decompress data.
  for (const auto algorithm : {GRPC_COMPRESS_DEFLATE, GRPC_COMPRESS_GZIP}) {
    builder.SetCompressionAlgorithmSupportStatus(algorithm, false);
  }
  std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server) return absl::InternalError("cannot start a gRPC server");
  return std::make_unique<GrpcChannelServer>(std::move(service), std::move(server));
}

}  // namespace

absl::StatusOr<std::unique_ptr<ChannelServer>> ChannelServer::Start(
    std::shared_ptr<grpc::Service> service) {
  grpc::ServerBuilder builder;
  builder.RegisterService(service.get());
  return Build(builder, std::move(service), kMaxMessageBytes);
}

absl::StatusOr<std::unique_ptr<ChannelServer>> ChannelServer::StartRefusing(
    const absl::Status& refusal) {
  auto service = std::make_shared<RefusingService>(refusal);
  grpc::ServerBuilder builder;
  builder.RegisterCallbackGenericService(service.get());
  return Build(builder, std::move(service), 1 * kKiB);
}

}  // namespace sandy

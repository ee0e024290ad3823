#include "sandyd/rpc/channel_server.h"

#include <chrono>

#include <grpcpp/grpcpp.h>
#include <grpcpp/server_posix.h>

#include "lib/base/limits.h"

namespace sandy {
namespace {

constexpr int kMaxStreamsPerConnection = 128;

class GrpcChannelServer final : public ChannelServer {
 public:
  GrpcChannelServer(std::shared_ptr<grpc::Service> service, std::unique_ptr<grpc::Server> server)
      : service_(std::move(service)), server_(std::move(server)) {}
  GrpcChannelServer(const GrpcChannelServer&) = delete;
  GrpcChannelServer& operator=(const GrpcChannelServer&) = delete;

  ~GrpcChannelServer() override { server_->Shutdown(std::chrono::system_clock::now()); }

  void Close(absl::Time deadline) override { server_->Shutdown(absl::ToChronoTime(deadline)); }

  void Serve(UniqueFd connection) override {
    grpc::AddInsecureChannelFromFd(server_.get(), connection.Release());
  }

 private:
  const std::shared_ptr<grpc::Service> service_;
  const std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<ChannelServer>> ChannelServer::Start(
    std::shared_ptr<grpc::Service> service, int max_threads) {
  grpc::ServerBuilder builder;
  builder.RegisterService(service.get());
  grpc::ResourceQuota quota;
  builder.SetResourceQuota(quota.SetMaxThreads(max_threads));
  builder.SetMaxReceiveMessageSize(static_cast<int>(kMaxMessageBytes));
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

}  // namespace sandy

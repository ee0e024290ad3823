#include "mcp-http/shim_call.h"

#include <optional>

namespace sandy::front {

ShimOutcome CallShim(const client::Daemon& daemon, const v1::RemoteUser& user,
                     const shim::Request& request,
                     const std::function<bool(const shim::Reply&)>& on_reply,
                     const std::stop_token& hang_up) {
  v1::ShimCall call;
  *call.mutable_user() = user;
  call.mutable_request()->set_message(request.SerializeAsString());
  std::stop_source stop;
  const std::stop_callback on_hang_up(hang_up, [&stop] { stop.request_stop(); });
  bool has_started = false;
  std::optional<absl::Status> ended;
  const auto listener = [&](const v1::ShimData& data) {
    if (!std::exchange(has_started, true) || stop.stop_requested()) return;
    shim::Reply reply;
    if (reply.ParseFromString(data.message()) && reply.has_end()) {
      ended.emplace(static_cast<absl::StatusCode>(reply.end().code()), reply.end().message());
    } else if (!on_reply(reply)) {
      stop.request_stop();
    }
  };
  const absl::Status called = daemon.CallShim(call, listener, stop.get_token());
  if (stop.stop_requested()) return {absl::CancelledError("the call was cancelled"), has_started};
  if (!ended && !called.ok()) return {called, has_started};
  return {ended.value_or(absl::InternalError("your shim on Sandy's host stopped during the call")),
          has_started};
}

}  // namespace sandy::front

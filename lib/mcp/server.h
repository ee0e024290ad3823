#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/mcp/call_pool.h"
#include "lib/mcp/framer.h"
#include "lib/mcp/resource.h"
#include "lib/mcp/tool.h"

namespace sandy::mcp {

// What a server offers.
struct Service {
  std::string name;
  std::string version;
  std::string instructions;
  std::vector<Tool> tools;
  std::vector<Resource> resources;
  std::vector<ResourceTemplate> resource_templates;
  // Optional. Updates the hints in a copy of `tools` that is about to be listed. No message is read
  // meanwhile, so it must be quick.
  std::function<void(std::vector<Tool>&)> update_hints;
};

// One client's conversation, in any revision, apart from its transport. `initialize` selects a
// revision with a handshake; a request that carries its revision in `_meta` is served statelessly.
//
// One thread calls the methods. Destruction stops the calls in flight and waits for their answers.
class Server {
 public:
  // Sends one message. Worker threads call it too.
  using Sender = std::function<void(const Json& message)>;

  Server(Service service, Sender send)
      : Server(std::make_shared<const Service>(std::move(service)), std::move(send)) {}
  Server(std::shared_ptr<const Service> service, Sender send)
      : service_(std::move(service)), send_(std::move(send)) {}

  // Goes on from an `initialize` that another Server answered.
  void Resume(Revision revision, std::string client) {
    negotiated_ = latest_ = revision;
    client_ = std::move(client);
  }

  void Receive(const Frame& frame);

  // Call about once a second while not idle.
  void Heartbeat(absl::Time now) { calls_.Heartbeat(now); }
  bool idle() { return calls_.idle(); }

 private:
  // Takes the response to one message, exactly once; null if it has none.
  using Reply = std::function<void(Json response)>;

  struct Request {
    const Json& id;
    const std::string& method;
    const Json& params;
  };

  void ReceiveBatch(const Json& batch);
  // Each returns the response, or nothing if a worker will pass it to `reply`.
  std::optional<Json> Handle(const Json& message, const Reply& reply);
  std::optional<Json> Route(const Request& request, const Reply& reply);
  std::optional<Json> Dispatch(const Request& request, Revision revision, const Reply& reply);
  std::optional<Json> CallTool(const Request& request, Revision revision, const Reply& reply);

  Json Initialize(const Request& request);
  Json ListTools(const Request& request, Revision revision) const;
  std::string ClientName(const Request& request, Revision revision) const;
  Json Discover(const Request& request, Revision revision) const;
  Json List(const Request& request, Revision revision, const char* key, Json items) const;
  Json ReadResource(const Request& request, Revision revision) const;
  Call::Notifier ProgressNotifier(const Request& request, Revision revision) const;

  Json Identity() const;
  Json Result(const Json& id, Revision revision, Json result) const;
  // For a message whose id may be missing or unusable.
  Json Reject(const Json& id, int code, absl::string_view message) const;

  const std::shared_ptr<const Service> service_;
  const Sender send_;
  std::optional<Revision> negotiated_;
  std::string client_;              // The name that initialize gave.
  std::optional<Revision> latest_;  // Of the last request that had one.
  CallPool calls_;                  // Last, as its workers use the rest.
};

}  // namespace sandy::mcp

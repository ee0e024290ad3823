#include "mcp-shim/tools.h"

#include "client/gather/servers.h"

namespace sandy::shim {

namespace {

using Type = mcp::Parameter::Type;

std::vector<std::string> OneAndMore(const mcp::Arguments& arguments, const char* one,
                                    const char* more) {
  std::vector<std::string> names = arguments.Strings(more);
  if (const std::string first = arguments.String(one); !first.empty()) {
    names.insert(names.begin(), first);
  }
  return names;
}

}  // namespace

std::vector<mcp::Parameter> AwsParameters() {
  return {{.name = "profile",
           .description = "An AWS profile of the user's (~/.aws/config), or credentials that the "
                          "operator provides under this name."},
          {.name = "imdsPort",
           .type = Type::kInteger,
           .description = "Port of an IMDS server on 127.0.0.1 that has AWS credentials, such as "
                          "one that imds-broker started. An alternative to profile.",
           .maximum = UINT16_MAX},
          {.name = "region", .description = "AWS region. Default: the user's, else us-west-2."}};
}

std::vector<mcp::Parameter> AccessParameters() {
  return Joined(
      AwsParameters(),
      {{.name = "profiles",
        .type = Type::kStrings,
        .description =
            "Several AWS profiles, at most 64. A client picks one: new EC2Client({ profile })."},
       {.name = "kubeContext",
        .description = "A context of the user's kubeconfig. Default: the current one, if the grant "
                       "lists its server."},
       {.name = "kubeContexts",
        .type = Type::kStrings,
        .description = "Several contexts. Pick one with kc.setCurrentContext(name)."},
       {.name = "backend",
        .description = "The kind of sandbox. Default: the first that the grant lists.",
        .choices = {"native", "docker", "microvm"}}});
}

std::vector<mcp::Parameter> Joined(std::vector<mcp::Parameter> first,
                                   const std::vector<mcp::Parameter>& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

client::RunOptions OptionsFor(State& state, const mcp::Arguments& arguments, mcp::Call& call) {
  return {.args = arguments.Strings("args"),
          .region = arguments.String("region"),
          .imds_port = static_cast<uint16_t>(arguments.Integer("imdsPort")),
          .profiles = OneAndMore(arguments, "profile", "profiles"),
          .kube_contexts = OneAndMore(arguments, "kubeContext", "kubeContexts"),
          .backend = arguments.String("backend"),
          .timeout_ms = arguments.Integer("timeout"),
          .detach = arguments.Boolean("async"),
          .cache = &state.cache,
          .cancel = call.stop_token(),
          .on_progress = [&call](const std::string& message) { call.Progress(message); }};
}

client::RunOptions OptionsWithServers(State& state, const mcp::Arguments& arguments,
                                      mcp::Call& call) {
  client::RunOptions options = OptionsFor(state, arguments, call);
  gather::OfferServers(state.config, options).IgnoreError();
  return options;
}

bool IsToolError(const client::RunReport& report) {
  const v1::RunResult::Outcome outcome = report.result().outcome();
  return (!report.start_error.ok() && !absl::IsFailedPrecondition(report.start_error)) ||
         outcome == v1::RunResult::BAD_REQUEST || outcome == v1::RunResult::REFUSED ||
         outcome == v1::RunResult::NO_BOUNDARY;
}

}  // namespace sandy::shim

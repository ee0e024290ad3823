// What a granted user can send to root. The first byte chooses an RPC, and the rest is its request
// in Protobuf's wire format. Whatever sandyd accepts must stay within the grant below.

#include <algorithm>
#include <filesystem>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <google/protobuf/stubs/logging.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "policy/parse.h"
#include "sandyd/mcp_servers/config.h"
#include "sandyd/mcp_servers/plan.h"
#include "sandyd/rpc/audit_handlers.h"
#include "sandyd/rpc/explain.h"
#include "sandyd/runs/validated_run.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/support/scratch.h"

namespace sandy {
namespace {

constexpr uid_t kCaller = 21001;
constexpr uid_t kOtherUser = 21002;
constexpr const char* kPolicy = R"(grant {
  name: "fuzzed" users: "21001" backends: NATIVE
  limits { timeout_seconds: 60 memory_mb: 512 }
  aws { access: READ_ONLY }
  kubernetes { server: "https://cluster.test" access: READ_ONLY }
  egress { host: "api.test" port: 443 }
  mcp {
    packages: "@good/*" programs: "/usr/bin/*" tools: "*"
    read_only_paths: "/srv/read" writable_paths: "/srv/write"
    remote { host: "remote.test" port: 443 }
  }
})";

// The parts of a daemon that validation uses, with a script and audit records of each of two users.
struct World {
  World() {
    policy::PolicyParser parser;
    Require(parser.Add("policy", kPolicy).ok(), "the policy is valid");
    daemon.policy = std::make_unique<policy::LivePolicy>(std::move(parser).Finish());
    daemon.store = Store::Open(folder / "db").value();
    // Log::Open requires a folder of root's, and fuzzers do not run as root.
    daemon.audit = std::make_unique<audit::Log>(
        folder.path(), std::set<uint64_t>(),
        Open(folder / "audit.jsonl", O_RDWR | O_CREAT | O_APPEND, 0600).value(), 0, audit::Head());
    daemon.homes = std::make_unique<Homes>(folder / "homes");
    daemon.remote_users =
        std::make_unique<RemoteUsers>(daemon.store->remote_users(), *daemon.homes, *daemon.audit);
    for (const auto& [uid, name] : {std::pair(kCaller, "mine"), std::pair(kOtherUser, "theirs")}) {
      Require(daemon.store->scripts().Save(uid, CacheName::Parse(name).value(), name, name).ok() &&
                  daemon.audit->Append("run_start", {uid, name, "calm-otter", "run"}).ok() &&
                  daemon.audit->Append("rpc_refused", {uid, name}).ok(),
              "the state can be written");
    }
  }

  AdmittedCall Call() const {
    const std::shared_ptr<const policy::Policy> policy = daemon.policy->Get();
    return {caller,
            *daemon.policy,
            policy,
            &policy->proto().grant(0),
            /*is_operator=*/false,
            /*is_auditor=*/false,
            *daemon.remote_users};
  }

  const google::protobuf::LogSilencer silencer;  // Protobuf logs each string that is not UTF-8.
  const Scratch folder;
  const policy::Caller caller{kCaller, kCaller, std::nullopt, {{kCaller}}};
  Daemon daemon;
};

bool HasOnly(absl::string_view text, absl::string_view allowed) {
  return !text.empty() && text.find_first_not_of(allowed) == absl::string_view::npos;
}

bool IsPlainName(absl::string_view text) {
  return HasOnly(text, "abcdefghijklmnopqrstuvwxyz0123456789-");
}

bool FitsInHeader(absl::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= ' ' && c <= '~'; });
}

// Decided by the standard library, and not by the code under test.
bool StaysBeneath(const std::string& path) {
  const std::filesystem::path parsed(path);
  return !path.empty() && parsed.is_relative() && parsed.lexically_normal().string() == path &&
         *parsed.begin() != ".." && path != "." && !absl::StrContains(path, '\0');
}

bool IsAtOrBeneath(const std::string& path, const std::string& folder) {
  return path == folder ||
         (absl::StartsWith(path, folder + "/") && StaysBeneath(path.substr(folder.size() + 1)));
}

void CheckKeys(const gateway::Credentials& keys) {
  Require(FitsInHeader(keys.access_key_id() + keys.secret_access_key() + keys.session_token()),
          "AWS credentials cannot break out of a header");
}

void CheckAccess(const RunAccess& access) {
  for (const RunAccess::Account& account : access.accounts) {
    CheckKeys(account.identity.credentials());
    Require(IsPlainName(account.region.name.str()), "a region is one label of a host name");
    Require(account.identity.profile().find_first_of("\r\n") == std::string::npos,
            "a profile's name is one line of an INI file");
  }
  for (const ClusterAccess::Context& context : access.clusters.contexts) {
    const gateway::Upstream& server = context.target.server();
    Require(server.host() == "cluster.test" && server.port() == 443 && !server.has_proxy(),
            "a run reaches only the granted cluster");
    Require(FitsInHeader(context.target.credentials().token()), "a token fits in a header");
  }
}

void StartRun(const World& world, const v1::StartRunRequest& request) {
  const absl::StatusOr<ValidatedRun> run = ValidatedRun::Parse(
      request, world.caller, *world.Call().grant, world.daemon.store->scripts());
  if (!run.ok()) return;
  Require(run->backend == v1::NATIVE, "a run has a granted back end");
  Require(run->timeout > absl::ZeroDuration() && run->timeout <= absl::Seconds(60),
          "a run's timeout is within the grant's");
  Require(run->script.has_value() != run->snippet.has_value(), "a run is a script or a snippet");
  Require(request.snippet().cached().empty() || run->Code() == "mine",
          "a cached script is the caller's own");
  Require(run->Code().size() <= kMaxScriptBytes, "a run's code is present, and within the limit");
  Require(!run->session || IsPlainName(run->session->str()), "a session's name is a file name");
  for (const auto& [path, content] : run->workspace.scripts) {
    Require(StaysBeneath(path), "a file stays in scripts/");
    const auto next = run->workspace.scripts.lower_bound(path + "/");
    Require(next == run->workspace.scripts.end() || !absl::StartsWith(next->first, path + "/"),
            "no file is also a folder");
  }
  if (const std::optional<UserFolder>& output = run->workspace.output) {
    Require(output->owner == world.caller && !output->is_copy, "output/ is opened as the caller");
  }
  CheckAccess(run->access);
}

void RenewCredentials(const World& /*world*/, const v1::RenewCredentialsRequest& request) {
  const absl::StatusOr<gateway::Renew> renewal = ParseRenewal(request, {"aws:a", "kubernetes:k"});
  if (!renewal.ok()) return;
  Require(renewal->source() == "aws:a"
              ? !renewal->has_kubernetes()
              : renewal->source() == "kubernetes:k" && !renewal->has_identity(),
          "a renewal is for one of the run's sources, and of its kind");
  CheckKeys(renewal->identity().credentials());
  Require(FitsInHeader(renewal->kubernetes().token()), "a token fits in a header");
  Require(!absl::StrContains(renewal->failure(), '\x1b'), "a failure has no terminal escape");
}

void CheckFolders(const ServerPlan& plan) {
  for (const SharedFolder& folder : plan.folders) {
    const std::string& source = folder.source.folder.path();
    Require(IsAtOrBeneath(source, "/srv/write") ||
                (!folder.writable && IsAtOrBeneath(source, "/srv/read")),
            "a server gets only granted folders, in the granted mode");
    Require(!folder.writable || !IsAtOrBeneath(plan.config.path(), source),
            "a server cannot write its own config");
    Require(StaysBeneath(folder.target) && !IsAtOrBeneath(folder.target, "usr") &&
                !IsAtOrBeneath(folder.target, "proc"),
            "a folder is mounted inside the sandbox, and covers nothing of the system's");
    const auto covers = [&](const SharedFolder& other) {
      return IsAtOrBeneath(folder.target, other.target);
    };
    Require(std::ranges::count_if(plan.folders, covers) == 1, "no mount lies within another");
  }
}

void CheckPlan(const ServerPlan& plan) {
  const v1::McpServer& server = plan.server;
  Require(IsPlainName(server.name()), "a server's name is a file name");
  Require(!server.has_program() || IsAtOrBeneath(server.program(), "/usr/bin"),
          "a server's program is granted");
  Require(!server.has_package() || absl::StartsWith(server.package().spec(), "@good/"),
          "a server's package is granted");
  for (const v1::McpHeader& header : server.remote().headers()) {
    Require(FitsInHeader(header.name()) && FitsInHeader(header.value()), "a header is one line");
  }
  for (const v1::McpVariable& variable : server.env()) {
    Require(!server.has_package() || !absl::StartsWith(variable.name() + "=", "NODE_OPTIONS="),
            "no variable loads other code into a package");
  }
  for (const std::string& host : plan.Hosts()) {
    Require(!plan.offline && host == (server.has_remote() ? "remote.test:443" : "api.test:443"),
            "a server reaches only granted hosts");
  }
  Require(plan.grant.limits().memory_mb() <= 512, "a config cannot raise a limit");
  Require(!plan.grant.has_aws() && plan.grant.kubernetes().empty(),
          "a server gets no cloud access");
  CheckFolders(plan);
}

void InspectServers(const World& world, const v1::InspectServersRequest& request) {
  if (!CheckMcpConfig(request.config()).ok()) return;
  for (const v1::McpServer& server : request.config().servers()) {
    const absl::StatusOr<ServerPlan> plan =
        ServerPlan::Make(request.config(), server, world.caller, *world.Call().grant);
    if (plan.ok()) CheckPlan(*plan);
  }
}

void Explain(const World& world, const v1::ExplainRequest& request) {
  const std::string& action = request.action();
  const bool is_url = absl::StrContains(action, "://");
  // An AWS operation is looked up in a built image, which this daemon lacks.
  if (!is_url && !absl::StrContains(action, ' ') && absl::StrContains(action, ':')) return;
  const absl::StatusOr<v1::Explanation> answer =
      handlers::Explain(world.daemon, world.Call(), request);
  if (!answer.ok()) return;
  Require(answer->grant() == "fuzzed", "a user learns only of their own grant");
  Require(!absl::StrContains(answer->action() + answer->reason(), '\x1b'),
          "an explanation has no terminal escape");
  if (!answer->allowed() || action.empty()) return;
  if (is_url) {
    Require(absl::StrContains(absl::AsciiStrToLower(action), "://api.test"),
            "only a granted host is allowed");
  } else {
    const std::string verb = answer->action().substr(0, answer->action().find(' '));
    Require(verb != "delete" && verb != "update" && verb != "patch", "no change is allowed");
  }
}

void ListAudit(const World& world, const v1::ListAuditRequest& request) {
  uint32_t count = 0;
  const auto check = [&](const v1::AuditRecords& batch) {
    for (const std::string& line : batch.lines()) {
      const audit::Envelope record = audit::ReadIntact(line).value();
      Require(record.uid == kCaller, "a user sees only their own records");
      Require(request.type().empty() || record.type == request.type(), "the filter is applied");
      Require(request.limit() == 0 || ++count <= request.limit(), "the limit is applied");
    }
    return true;
  };
  // A caller who follows the log leaves at once, or the call would never end.
  const auto has_left = [&] { return request.follow(); };
  handlers::ListAudit(world.daemon, world.Call(), request, check, has_left).IgnoreError();
}

template <typename Request>
void Call(void (*rpc)(const World&, const Request&), const World& world, absl::string_view bytes) {
  Request request;
  if (request.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) rpc(world, request);
}

void Fuzz(absl::string_view bytes) {
  static const World world;
  const absl::string_view rpc = bytes.substr(0, 1);
  bytes.remove_prefix(rpc.size());
  if (rpc == "R") Call(StartRun, world, bytes);
  if (rpc == "C") Call(RenewCredentials, world, bytes);
  if (rpc == "S") Call(InspectServers, world, bytes);
  if (rpc == "E") Call(Explain, world, bytes);
  if (rpc == "A") Call(ListAudit, world, bytes);
}

}  // namespace
}  // namespace sandy

SANDY_FUZZ(sandy::Fuzz)

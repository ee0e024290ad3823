#include "client/gather/tool_catalog.h"

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <map>
#include <set>
#include <thread>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "client/common/terminal_filter.h"
#include "client/config/mcp_config.h"
#include "client/credentials/server_access.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"

namespace sandy::gather {
namespace {

using SurveyClock = std::chrono::steady_clock;
using ServerStatuses = std::map<std::string, v1::McpServerStatus>;

// Each wait counts from the start of a survey, so later searches do not repeat it.
constexpr std::chrono::milliseconds kFirstSurveyWait(1000);
constexpr std::chrono::milliseconds kLaterSurveyWait(100);
constexpr std::chrono::milliseconds kOnlyToolsWait(10'000);
constexpr std::chrono::minutes kSurveyLifetime(1);

// The limits of SearchRequest.hosted_tools.
constexpr int kMaxSearchedTools = 1000;
constexpr size_t kMaxSearchedToolBytes = 1 * kMiB;

constexpr size_t kMaxOmissionBytes = 240;
constexpr size_t kMaxOmissionsExplained = 5;

// A server's tools have this and its name as their library.
constexpr absl::string_view kServerLibrary = "mcp:";

std::string LibraryOf(const std::string& server) { return absl::StrCat(kServerLibrary, server); }

bool FilterAdmits(const std::string& filter, const std::string& value) {
  return filter.empty() || filter == "all" || filter == value;
}

bool AsksOnlyForTools(const v1::SearchRequest& request) {
  return request.document_type() == "tool" || request.category() == "tool" ||
         absl::StartsWith(request.library(), kServerLibrary);
}

bool AdmitsTools(const v1::SearchRequest& request) {
  return FilterAdmits(request.document_type(), "tool") &&
         FilterAdmits(request.category(), "tool") &&
         std::ranges::count(request.exclude_categories(), "tool") == 0 &&
         (FilterAdmits(request.library(), "") ||
          absl::StartsWith(request.library(), kServerLibrary));
}

// The config's servers that the request's filters let through.
absl::StatusOr<std::set<std::string>> AdmittedServers(const config::Config& config,
                                                      const v1::SearchRequest& request) {
  std::set<std::string> admitted;
  std::vector<std::string> libraries;
  for (const config::ServerConfig& server : config.servers) {
    const std::string& library = libraries.emplace_back(LibraryOf(server.name));
    if (FilterAdmits(request.library(), library) &&
        std::ranges::count(request.exclude_libraries(), library) == 0) {
      admitted.insert(server.name);
    }
  }
  if (FilterAdmits(request.library(), "") || std::ranges::count(libraries, request.library()) > 0) {
    return admitted;
  }
  return absl::InvalidArgumentError(
      absl::StrCat("there is no library ", Quote(request.library()),
                   "; the config's servers are: ", absl::StrJoin(libraries, ", ")));
}

// `reason` may quote what a server printed.
std::string Omission(absl::string_view what, absl::string_view reason) {
  std::string line = client::StripEscapes(reason);
  std::ranges::replace(line, '\n', ' ');
  line = Printable(line);
  const absl::string_view start = Utf8Prefix(line, kMaxOmissionBytes);
  return absl::StrCat("Left out ", what, ": ", start, start.size() < line.size() ? "…" : ".");
}

// Servers that share a reason share a sentence.
std::vector<std::string> ServerOmissions(const std::map<std::string, std::string>& reasons) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [server, reason] : reasons) {
    const bool fits = by_reason.contains(reason) || by_reason.size() < kMaxOmissionsExplained;
    by_reason[fits ? reason : "sandy_status or `sandyctl check` says why"].push_back(server);
  }
  std::vector<std::string> sentences;
  sentences.reserve(by_reason.size());
  for (const auto& [reason, servers] : by_reason) {
    const char* noun = servers.size() == 1 ? "the MCP server " : "the MCP servers ";
    sentences.push_back(Omission(noun + absl::StrJoin(servers, ", "), reason));
  }
  return sentences;
}

size_t SearchedBytes(const v1::SearchableTool& tool) {
  return tool.server().size() + tool.name().size() + tool.definition().size();
}

// Adds the ready tools, smallest first, so that one server's huge definitions cannot crowd out the
// others. Returns the servers that have a tool which did not fit.
std::set<std::string> AddReadyTools(const ServerStatuses& servers, v1::SearchRequest& request) {
  std::vector<v1::SearchableTool> ready;
  for (const auto& [name, server] : servers) {
    for (const v1::McpTool& tool : server.tools()) {
      if (tool.state() != v1::McpTool::READY) continue;
      v1::SearchableTool& added = ready.emplace_back();
      added.set_server(name);
      added.set_name(tool.name());
      added.set_definition(tool.pinned());
    }
  }
  std::ranges::sort(ready, {}, SearchedBytes);
  std::set<std::string> cut;
  size_t bytes = 0;
  for (v1::SearchableTool& tool : ready) {
    bytes += SearchedBytes(tool);
    if (bytes > kMaxSearchedToolBytes || request.hosted_tools_size() == kMaxSearchedTools) {
      cut.insert(tool.server());
    } else {
      *request.add_hosted_tools() = std::move(tool);
    }
  }
  return cut;
}

}  // namespace

// One call of InspectServers, on a thread of its own. Destroying it hangs up.
class ToolCatalog::Survey {
 public:
  // A server's entry in `remembered` stands until the server answers again.
  Survey(const client::Daemon& daemon, const v1::McpConfig& config, ServerStatuses remembered)
      : config_(config.SerializeAsString()),
        usual_wait_(remembered.empty() ? kFirstSurveyWait : kLaterSurveyWait),
        servers_(std::move(remembered)),
        thread_(
            [this, daemon, config](const std::stop_token& stop) { Run(daemon, config, stop); }) {}

  bool IsOf(const v1::McpConfig& config) const { return config.SerializeAsString() == config_; }

  // A failure of the whole call may be over already. A refusal is kept, as each one is audited.
  bool IsStale() {
    const std::lock_guard lock(mutex_);
    return ended_ && (SurveyClock::now() - *ended_ > kSurveyLifetime ||
                      !(status_.ok() || absl::IsPermissionDenied(status_)));
  }

  ServerStatuses servers() {
    const std::lock_guard lock(mutex_);
    return servers_;
  }

  // What is known of each of `wanted`, once all have answered or the wait is over.
  ServerStatuses Await(const std::set<std::string>& wanted, bool only_tools,
                       const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    changed_.wait_until(lock, stop, started_ + (only_tools ? kOnlyToolsWait : usual_wait_),
                        [&] { return ended_ || std::ranges::includes(answered_, wanted); });
    ServerStatuses known;
    for (const std::string& name : wanted) {
      if (const auto found = servers_.find(name); found != servers_.end()) {
        known.insert(*found);
      } else {
        known[name].set_error(status_.ok() ? "still starting or being installed; sandy_status or "
                                             "`sandyctl check` waits for that"
                                           : Message(status_));
      }
    }
    return known;
  }

 private:
  void Run(const client::Daemon& daemon, v1::McpConfig config, const std::stop_token& stop) {
    client::AddServerCredentials(daemon, {.cancel = stop}, config);
    const auto note = [this](const v1::InspectEvent& event) {
      if (!event.has_server()) return;
      const std::lock_guard lock(mutex_);
      servers_[event.server().name()] = event.server();
      answered_.insert(event.server().name());
      changed_.notify_all();
    };
    const absl::Status status = daemon.InspectServers(config, note, stop);
    const std::lock_guard lock(mutex_);
    status_ = status;
    if (!status.ok()) servers_.clear();
    ended_ = SurveyClock::now();
    changed_.notify_all();
  }

  const std::string config_;
  const std::chrono::milliseconds usual_wait_;
  const SurveyClock::time_point started_ = SurveyClock::now();

  std::mutex mutex_;  // Guards the members below.
  std::condition_variable_any changed_;
  ServerStatuses servers_;
  std::set<std::string> answered_;
  absl::Status status_;
  std::optional<SurveyClock::time_point> ended_;

  std::jthread thread_;  // Last, so that it starts after the others and ends before them.
};

absl::StatusOr<client::SearchReport> ToolCatalog::Search(v1::SearchRequest request,
                                                         const std::stop_token& stop) {
  ASSIGN_OR_RETURN(std::vector<std::string> omissions, AddTools(request, stop));
  ASSIGN_OR_RETURN(client::SearchReport report, client::Search(daemon_, std::move(request)));
  report.omissions = std::move(omissions);
  return report;
}

absl::StatusOr<std::vector<std::string>> ToolCatalog::AddTools(v1::SearchRequest& request,
                                                               const std::stop_token& stop) {
  using Sentences = std::vector<std::string>;
  const bool only_tools = AsksOnlyForTools(request);
  if (!AdmitsTools(request) || !(only_tools || config::Find(config_flag_))) return Sentences();
  const absl::StatusOr<config::Config> config = config::FindAndLoad(config_flag_);
  const absl::StatusOr<v1::McpConfig> sent =
      config.ok() ? config::ToMcpConfig(*config, /*offline=*/false) : config.status();
  if (!sent.ok()) return Sentences{Omission("all MCP servers", sent.status().message())};
  ASSIGN_OR_RETURN(const std::set<std::string> wanted, AdmittedServers(*config, request));
  if (wanted.empty()) return Sentences();

  const ServerStatuses servers = CurrentSurvey(*sent)->Await(wanted, only_tools, stop);
  std::map<std::string, std::string> reasons;
  for (const auto& [name, server] : servers) {
    if (!server.error().empty()) reasons[name] = server.error();
  }
  Sentences omissions = ServerOmissions(reasons);
  if (const std::set<std::string> cut = AddReadyTools(servers, request); !cut.empty()) {
    omissions.push_back(Omission("the largest tools of " + absl::StrJoin(cut, ", "),
                                 "a search covers at most 1,000 tools, of 1 MiB in all"));
  }
  return omissions;
}

std::shared_ptr<ToolCatalog::Survey> ToolCatalog::CurrentSurvey(const v1::McpConfig& config) {
  const std::lock_guard lock(mutex_);
  const bool same = survey_ && survey_->IsOf(config);
  if (!same || survey_->IsStale()) {
    survey_ =
        std::make_shared<Survey>(daemon_, config, same ? survey_->servers() : ServerStatuses());
  }
  return survey_;
}

}  // namespace sandy::gather

#include "client/import/import.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "client/config/document.h"
#include "client/import/relaxed_json.h"
#include "client/import/review.h"
#include "client/import/tools.h"
#include "lib/base/crypto.h"
#include "lib/base/text.h"
#include "lib/base/time.h"

namespace sandy::importer {
namespace {

using client::Json;

// Adds the source's name to PERMISSION_DENIED, which is about the file's content. Any other error
// is about the command line.
absl::Status About(const Source& source, const absl::Status& status) {
  return absl::IsPermissionDenied(status) ? RefusedFile(status, source.name) : status;
}

// Tells the user what an operator must do too, so that one message holds all that is missing.
absl::Status WithGrantProblems(const absl::Status& status, const GrantCheck& grant) {
  if (status.ok() || grant.problems.empty()) return status;
  return {status.code(), absl::StrCat(status.message(), "\n",
                                      absl::StripTrailingAsciiWhitespace(GrantText(grant)))};
}

absl::StatusOr<FileChange> Staging(const Review& review) {
  const Json source = {{"url", ToValidUtf8(review.source.name)},
                       {"sha256", review.sha256},
                       {"fetchedAt", FormatTimestamp(absl::Now())}};
  Json staged = {{"source", source}, {"manifest", review.proposal.manifest}};
  for (const auto& [server, patterns] : review.proposal.hidden_tools) {
    if (!patterns.empty()) staged["hiddenTools"][server] = patterns;
  }
  FileChange change = {
      absl::StrCat(review.target.config.dir, "/.sandy-import/", review.sha256, ".json"),
      staged.dump(2) + "\n"};
  RETURN_IF_ERROR(RefusedFile(config::ParseDocument(change.text).status(), "the staged copy"));
  return change;
}

absl::StatusOr<Json> Parse(const Source& source, const std::string& sha256, const Flags& flags) {
  if (!flags.sha256.empty() && !absl::EqualsIgnoreCase(flags.sha256, sha256)) {
    return absl::PermissionDeniedError(absl::StrCat(
        "its SHA-256 is ", sha256, ", not that of --sha256: it is not the file you expect"));
  }
  if (absl::StartsWith(absl::StripLeadingAsciiWhitespace(source.bytes), "<")) {
    return absl::PermissionDeniedError(
        "this is a web page, not JSON; use the address of the raw file");
  }
  absl::StatusOr<Json> document = ParseRelaxedJson(source.bytes);
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kPermissionDenied, document.status()));
  return document;
}

// The steps of one import.
class Importer {
 public:
  Importer(const Options& options, const Surroundings& with) : options_(options), with_(with) {}

  absl::StatusOr<Outcome> Run() {
    const Flags& flags = options_.flags;
    // The config comes first, so that a broken one does not waste a download or the user's answers.
    RETURN_IF_ERROR(LoadTarget());
    ASSIGN_OR_RETURN(source_, ReadSource(options_, with_.ask, with_.find_release));
    sha256_ = Sha256Hex(source_.bytes);
    RETURN_IF_ERROR(About(source_, ReadProposal()));
    grant_ = CheckGrant(with_.daemon, plan_.config, options_);
    if (flags.apply || flags.all_tools) {
      RETURN_IF_ERROR(WithGrantProblems(SettleChoices(), grant_));
    }

    std::vector<FileChange> changes;
    if (flags.apply) {
      ASSIGN_OR_RETURN(changes, PrepareToApply());
    }
    ASSIGN_OR_RETURN(const FileChange staged, Staging(review()));
    changes.insert(changes.begin(), staged);
    RETURN_IF_ERROR(ChangeFiles(changes));
    return Outcome{ReviewText(review()) + OutcomeText(review(), staged.path, flags.apply),
                   OutcomeJson(review(), staged.path, flags.apply)};
  }

 private:
  Review review() const { return {source_, sha256_, proposal_, plan_, grant_, target_}; }

  // Staging needs no config that loads. The review then assumes an empty one, and says so.
  absl::Status LoadTarget() {
    absl::StatusOr<Target> loaded = Target::Load(options_.flags.config);
    config_fault_ = loaded.status();
    target_ = loaded.ok() ? *std::move(loaded) : Target::Empty(options_.flags.config);
    return options_.flags.apply ? config_fault_ : absl::OkStatus();
  }

  absl::Status ReadProposal() {
    ASSIGN_OR_RETURN(const Json document, Parse(source_, sha256_, options_.flags));
    std::vector<std::string> taken(target_.config.servers.size());
    std::ranges::transform(target_.config.servers, taken.begin(), &config::ServerConfig::name);
    ASSIGN_OR_RETURN(proposal_, Propose(document, options_, with_.ask, with_.find_release, taken));
    RETURN_IF_ERROR(SkipUnloadable(target_.config, options_, proposal_));
    return Replan();
  }

  absl::Status Replan() {
    ASSIGN_OR_RETURN(plan_, MakePlan(proposal_, target_.config, options_));
    if (!config_fault_.ok()) {
      plan_.notes.push_back("--apply needs a config that loads: " + Message(config_fault_));
    }
    return absl::OkStatus();
  }

  // Consent comes before the tools, because listing them gives the server all that it asks for.
  absl::Status SettleChoices() {
    if (options_.flags.apply) RETURN_IF_ERROR(target_.CheckNames(plan_));
    RETURN_IF_ERROR(CheckToolsCanBeChosen(plan_, options_, with_.ask));
    RETURN_IF_ERROR(SeekConsent(plan_, with_.ask, proposal_));
    const Json before = proposal_.manifest;
    const std::vector<config::ServerConfig> servers = plan_.config.servers;
    RETURN_IF_ERROR(ChooseTools(plan_, grant_, options_, with_, proposal_));
    RETURN_IF_ERROR(Replan());
    if (proposal_.manifest == before) return absl::OkStatus();

    // Check the new tools. A server that was skipped for the grant's sake still needs its lines.
    config::Config checked = plan_.config;
    for (const config::ServerConfig& server : servers) {
      if (grant_.refused.contains(server.name) &&
          std::ranges::count(checked.servers, server.name, &config::ServerConfig::name) == 0) {
        checked.servers.push_back(server);
      }
    }
    grant_ = CheckGrant(with_.daemon, checked, options_);
    return absl::OkStatus();
  }

  // The lock is taken only now, since listing tools can take minutes. The config may have changed
  // meanwhile, so that the plan asks for more.
  absl::StatusOr<std::vector<FileChange>> PrepareToApply() {
    ASSIGN_OR_RETURN(target_, Target::Lock(options_.flags.config));
    RETURN_IF_ERROR(Replan());
    RETURN_IF_ERROR(SeekConsent(plan_, with_.ask, proposal_));
    ASSIGN_OR_RETURN(std::vector<FileChange> changes, target_.Add(proposal_, plan_));
    if (with_.ask && !options_.flags.yes &&
        !Confirm(with_.ask, absl::StrCat(ReviewText(review()), "Add this to ",
                                         Visible(target_.config.path), "?"))) {
      return absl::AbortedError("it was not applied, and no file was changed");
    }
    return changes;
  }

  const Options& options_;
  const Surroundings& with_;
  Target target_;
  absl::Status config_fault_;
  Source source_;
  std::string sha256_;
  Proposal proposal_;
  Plan plan_;
  GrantCheck grant_;
};

}  // namespace

absl::StatusOr<Outcome> Import(const Flags& flags, const Surroundings& with) {
  ASSIGN_OR_RETURN(const Options options, Options::Parse(flags));
  return Importer(options, with).Run();
}

}  // namespace sandy::importer

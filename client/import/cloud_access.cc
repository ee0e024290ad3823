#include "client/import/cloud_access.h"

#include <algorithm>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include "client/config/values.h"
#include "client/import/names.h"
#include "client/import/pasted.h"
#include "lib/base/text.h"

namespace sandy::importer {
namespace {

using client::Json;
using client::StringMember;
using NameList = std::vector<std::string>;

// What differs between AWS and Kubernetes.
struct Cloud {
  // What a server reads under this name, or under no name.
  std::string Describe(const std::string& name) const {
    return name.empty() ? absl::StrCat(title, ", with your ", usual)
                        : absl::StrCat(title, ", with your ", choice, " ", Visible(name));
  }
  Request RequestFor(const std::string& server, const std::string& name) const {
    return {name.empty() ? absl::StrCat("--allow-", key)
                         : absl::StrCat(choice_flag, " ", Visible(ShellQuote(name))),
            absl::StrCat("Let ", server, " read ", Describe(name), "?")};
  }

  std::string key;
  std::string title;
  std::string choice;
  std::string choice_flag;
  std::string usual;
  NameList signs;        // Words in its command or its variables' names.
  NameList credentials;  // Variables for which Sandy has placeholders.
  NameList choosers;     // Variables that name the `choice`.
  NameList settings;     // Other variables for which Sandy has defaults.

  // From the flags.
  bool is_allowed = false;
  NameList chosen;
};

Cloud AwsCloud(const Flags& flags) {
  return {.key = "aws",
          .title = "AWS",
          .choice = "profile",
          .choice_flag = "--profile",
          .usual = "AWS_* variables or grant's credentials",
          .signs = {"aws", "awslabs"},
          .credentials = {"AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN",
                          "AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"},
          .choosers = {"AWS_PROFILE", "AWS_DEFAULT_PROFILE"},
          .settings = {"AWS_REGION", "AWS_DEFAULT_REGION"},
          .is_allowed = flags.allow_aws,
          .chosen = flags.profiles};
}

Cloud KubernetesCloud(const Flags& flags) {
  return {.key = "kubernetes",
          .title = "Kubernetes",
          .choice = "context",
          .choice_flag = "--kube-context",
          .usual = "current context",
          .signs = {"kubernetes", "k8s", "kubectl", "kubeconfig"},
          .credentials = {"KUBECONFIG"},
          .is_allowed = flags.allow_kubernetes,
          .chosen = flags.kube_contexts};
}

bool HasCloud(const Json& entry, const Cloud& cloud) {
  const Json choice = entry.value(cloud.key, Json());
  return !choice.is_null() && choice != false;
}

bool SeemsToWant(const Json& entry, const Cloud& cloud) {
  std::string text = client::DumpJson(entry.value("command", Json()));
  const Json env = entry.value("env", Json());
  for (const auto& variable : env.items()) absl::StrAppend(&text, " ", variable.key());
  const NameList words = WordsOfName(text);
  return HasCloud(entry, cloud) || std::ranges::find_first_of(words, cloud.signs) != words.end();
}

// Drops those of a vendor's variables that would keep the server from using its placeholders, or
// that it has only as an example. One that the user names stays.
void DropVendorsVariables(const Cloud& cloud, const Options& options, Json& entry,
                          NameList& notes) {
  NameList dropped;
  const Json env = entry.value("env", Json());
  for (const auto& variable : env.items()) {
    const std::string& name = variable.key();
    if (options.variables.contains(name) || options.env.contains(name)) continue;
    const bool is_open = !ReferencedVariable(StringMember(env, name.c_str())).empty();
    if (config::Contains(cloud.credentials, name) ||
        (is_open && config::Contains(cloud.choosers, name)) ||
        (is_open && config::Contains(cloud.settings, name) && HasCloud(entry, cloud))) {
      entry["env"].erase(name);
      dropped.push_back(name);
    }
  }
  if (dropped.empty()) return;
  if (entry["env"].empty()) entry.erase("env");
  notes.push_back("left out, as your own settings decide: " + Abridged(dropped));
}

void GiveCloud(const Cloud& cloud, Json& entry) {
  if (!HasCloud(entry, cloud)) entry[cloud.key] = true;
  if (cloud.chosen.empty()) return;
  if (!entry[cloud.key].is_object()) entry[cloud.key] = Json::object();
  entry[cloud.key][cloud.choice] =
      cloud.chosen.size() == 1 ? Json(cloud.chosen[0]) : Json(cloud.chosen);
  if (!entry.value("env", Json()).is_object()) return;
  for (const std::string& name : cloud.choosers) entry["env"].erase(name);
}

void OfferCloud(const Cloud& cloud, const Ask& ask, Json& entry, Proposal& proposal) {
  const std::string server = StringMember(entry, "name");
  const std::string name =
      cloud.choosers.empty() ? ""
                             : StringMember(entry.value("env", Json()), cloud.choosers[0].c_str());
  const Request request = cloud.RequestFor(server, ReferencedVariable(name).empty() ? name : "");
  if (Confirm(ask, request.question)) {
    proposal.agreed.insert(request.question);
    entry[cloud.key] = true;
  } else if (!ask) {
    proposal.notes[server].push_back(absl::StrCat("it seems to use ", cloud.title, "; --allow-",
                                                  cloud.key, " or ", cloud.choice_flag,
                                                  " NAME lets it read"));
  }
}

absl::Status SetCloud(const Cloud& cloud, const Options& options, const Ask& ask,
                      Proposal& proposal) {
  Json& servers = proposal.manifest["servers"];
  const bool is_given = cloud.is_allowed || !cloud.chosen.empty();
  const bool is_foreign = proposal.format != Format::kManifest;
  bool is_used = false;
  for (Json& entry : servers) {
    if (!IsStdio(entry) || !(SeemsToWant(entry, cloud) || (is_given && servers.size() == 1))) {
      continue;
    }
    is_used = true;
    if (is_given) GiveCloud(cloud, entry);
    if (!is_foreign) continue;
    if (!is_given) OfferCloud(cloud, options.flags.apply ? ask : Ask(), entry, proposal);
    DropVendorsVariables(cloud, options, entry, proposal.notes[StringMember(entry, "name")]);
  }
  if (is_used || !is_given) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("--allow-", cloud.key, " and ", cloud.choice_flag,
                                                 " are for a server that runs here and uses ",
                                                 cloud.title, "; choose one with --server NAME"));
}

// Calls `visit` for each account or cluster, with an empty name for the usual one.
template <typename Visit>
void ForEachRead(const config::ServerConfig& server, const Flags& flags, const Visit& visit) {
  const auto each = [&visit](const Cloud& cloud, const NameList& names) {
    for (const std::string& name : names.empty() ? NameList{""} : names) visit(cloud, name);
  };
  if (server.aws) each(AwsCloud(flags), server.aws->profiles);
  if (server.kubernetes) each(KubernetesCloud(flags), server.kubernetes->contexts);
}

}  // namespace

absl::Status SetCloudAccess(const Options& options, const Ask& ask, Proposal& proposal) {
  RETURN_IF_ERROR(SetCloud(AwsCloud(options.flags), options, ask, proposal));
  return SetCloud(KubernetesCloud(options.flags), options, ask, proposal);
}

std::vector<Request> UnallowedReads(const config::ServerConfig& server, const Flags& flags) {
  std::vector<Request> requests;
  ForEachRead(server, flags, [&](const Cloud& cloud, const std::string& name) {
    const bool is_allowed = name.empty() ? cloud.is_allowed : config::Contains(cloud.chosen, name);
    if (!is_allowed) requests.push_back(cloud.RequestFor(server.name, name));
  });
  return requests;
}

std::vector<std::string> DescribeCloudAccess(const config::ServerConfig& server) {
  NameList reads;
  ForEachRead(server, {}, [&reads](const Cloud& cloud, const std::string& name) {
    reads.push_back(cloud.Describe(name));
  });
  return reads;
}

}  // namespace sandy::importer

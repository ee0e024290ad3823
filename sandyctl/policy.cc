#include <memory>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"
#include "lib/client/terminal_filter.h"
#include "policy/load.h"
#include "sandyctl/commands.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

struct Flags {
  bool all = false;
  std::string file;
  std::string file_flag;
};

absl::StatusOr<int> Show(const Context& context, const Flags& flags) {
  ASSIGN_OR_RETURN(const v1::PolicyView view, context.daemon.GetPolicy(flags.all));
  if (context.json) return FinishJson({{"path", view.path()}, {"text", view.text()}});
  return Finish(
      absl::StrCat("# ", Printable(view.path()), "\n", client::StripEscapes(view.text())));
}

absl::StatusOr<std::string> ChooseFile(const Context& context, const Flags& flags) {
  if (!flags.file.empty() && !flags.file_flag.empty()) {
    return absl::InvalidArgumentError("name the file once: as an argument, or with --policy");
  }
  if (!flags.file.empty()) return flags.file;
  if (!flags.file_flag.empty()) return flags.file_flag;
  const absl::StatusOr<v1::PolicyView> view = context.daemon.GetPolicy(/*all=*/false);
  return view.ok() ? view->path() : std::string(policy::kDefaultPolicyPath);
}

absl::StatusOr<int> Check(const Context& context, const Flags& flags) {
  ASSIGN_OR_RETURN(const std::string path, ChooseFile(context, flags));
  const absl::StatusOr<policy::Policy> loaded = policy::LoadPolicy(path);
  // Whatever is wrong, sandyd would refuse to start with this file.
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kPermissionDenied, loaded.status()));
  if (context.json) {
    return FinishJson({{"ok", true}, {"path", path}, {"warnings", loaded->warnings()}});
  }
  for (const std::string& warning : loaded->warnings()) Note("warning: " + Printable(warning));
  return Finish(Printable(path) + ": OK\n");
}

}  // namespace

void AddPolicyCommand(Command& root) {
  const auto flags = std::make_shared<Flags>();
  Command policy = root.Add("policy", "Check a policy file, or show the policy in force");
  policy.Add("check", "Check a policy file as sandyd would; needs no daemon")
      .Text("file", "FILE", flags->file,
            "Default: the running daemon's, else /etc/sandy/policy.txtpb")
      .Text("--policy", "FILE", flags->file_flag, "The same, as an option")
      .Does({[flags](const Context& context) { return Check(context, *flags); }});
  policy.Add("show", "Show your grant, with its defaults filled in")
      .Flag("--all", flags->all, "The whole policy (root and operators)")
      .Does({[flags](const Context& context) { return Show(context, *flags); }});
}

}  // namespace sandy::ctl

#include "guides/skill.h"

#include <filesystem>
#include <memory>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"
#include "sandyctl/commands.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

struct Options {
  std::string parent;
  bool cli = false;
  bool force = false;
};

absl::StatusOr<int> Install(const Context& context, const Options& options) {
  const guides::Skill skill = options.cli ? guides::CliSkill() : guides::McpSkill();
  const std::string folder = std::filesystem::path(options.parent) / skill.name;
  const auto written = guides::Install(skill, folder, options.force);
  RETURN_IF_ERROR(Annotate(written.status(), Printable(folder)));
  if (context.json) return FinishJson({{"directory", folder}, {"written", *written}});
  return Finish(absl::StrCat("sandy: ", Printable(folder), " is up to date; ", written->size(),
                             " of its ", skill.files.size(), " files were written\n"));
}

}  // namespace

void AddSkillCommand(Command& root) {
  const auto options = std::make_shared<Options>();
  root.Add("skill", "Install the guides as an agent skill")
      .Add("install", "Write or update the skill, in a folder of its own under DIR")
      .RequiredText("dir", "DIR", options->parent, "The agent's skills, such as ~/.claude/skills")
      .Flag("--cli", options->cli, "The skill that teaches sandyctl, in place of the MCP tools")
      .Flag("--force", options->force, "Overwrite files that you have changed")
      .Does({[options](const Context& context) { return Install(context, *options); }});
}

}  // namespace sandy::ctl

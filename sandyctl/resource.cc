#include <memory>

#include <nlohmann/json.hpp>

#include "guides/guides.h"
#include "sandyctl/commands.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

absl::StatusOr<int> ListResources() {
  client::Json uris = client::Json::array();
  for (const guides::Guide& guide : guides::All()) uris.push_back(guide.uri);
  return FinishJson(uris);
}

absl::StatusOr<int> ShowResource(const Context& context, absl::string_view uri) {
  ASSIGN_OR_RETURN(const guides::Guide guide, guides::Find(uri));
  if (!context.json) return Finish(guide.text);
  return FinishJson({{"uri", guide.uri}, {"mimeType", MimeType(guide)}, {"text", guide.text}});
}

}  // namespace

void AddResourceCommands(Command& root) {
  root.Add("prime", "Print the guide that tells an agent how to use sandyctl")
      .Does({[](const Context& context) { return ShowResource(context, guides::kCliSkill); }});
  const auto uri = std::make_shared<std::string>();
  root.Add("resource", "Print a guide, or list the guides' URIs as JSON")
      .Text("uri", "URI", *uri, "Such as sandy://skills/cli/resources/scripting-guide.md")
      .Does({[uri](const Context& context) {
        return uri->empty() ? ListResources() : ShowResource(context, *uri);
      }});
}

}  // namespace sandy::ctl

#include "client/views/image.h"

#include <memory>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"
#include "sandyctl/commands.h"
#include "sandyctl/format.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

absl::StatusOr<int> PrintImage(const Context& context, const v1::Image& image) {
  if (context.json) return FinishJson(client::ToJson(image));
  std::vector<Row> rows = {
      {"state:", client::StateName(image) + (image.building() ? " (a build is under way)" : "")}};
  if (!image.id().empty()) {
    rows.push_back({"id:", image.id()});
    rows.push_back({"created:", FormatUnixMillis(image.created_at_ms())});
    rows.push_back({"node:", image.node_version()});
    rows.push_back(
        {"size:", absl::StrCat(FormatBytes(image.bytes()), " in ", image.files(), " files")});
  }
  if (image.state() != v1::Image::READY && !image.building()) {
    Note("Build it with `sandyctl image create`.");
  }
  return Finish(FormatTable(std::move(rows)));
}

absl::StatusOr<int> CreateImage(const Context& context, bool force) {
  const auto progress = [](const std::string& line) { Note("sandy: " + Printable(line)); };
  ASSIGN_OR_RETURN(const v1::Image image, context.daemon.CreateImage(force, progress, {}));
  return PrintImage(context, image);
}

absl::StatusOr<int> DeleteImage(const Context& context) {
  ASSIGN_OR_RETURN(const v1::DeleteImageResponse reply, context.daemon.DeleteImage());
  if (context.json) return FinishJson({{"existed", reply.existed()}});
  return Finish(reply.existed() ? "sandy: image deleted\n" : "sandy: there was no image\n");
}

absl::StatusOr<int> ShowImage(const Context& context) {
  ASSIGN_OR_RETURN(const v1::Image image, context.daemon.GetImage());
  return PrintImage(context, image);
}

}  // namespace

void AddImageCommand(Command& root) {
  const auto force = std::make_shared<bool>();
  Command image = root.Add("image", "Build, delete or describe the image that all sandboxes share");
  image.Alias("snapshot");
  image.Add("create", "Build the image, unless a current one exists")
      .Flag("--force", *force, "Rebuild a current image (needs manage_images)")
      .Does({[force](const Context& context) { return CreateImage(context, *force); }});
  image.Add("delete", "Delete the image (needs manage_images)")
      .Flag("--force", *force, "Accepted, and changes nothing")
      .Does({DeleteImage});
  image.Add("show", "Describe the image").Does({ShowImage});
}

}  // namespace sandy::ctl

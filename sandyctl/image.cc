#include "client/views/image.h"

#include <memory>

#include <absl/strings/str_cat.h>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"
#include "sandyctl/commands.h"
#include "sandyctl/format.h"
#include "sandyctl/image_file.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

absl::StatusOr<int> PrintImage(const Context& context, const v1::Image& image) {
  if (context.json) return FinishJson(client::ToJson(image));
  std::vector<Row> rows = {{"state:", client::DescribeState(image) +
                                          (image.building() ? " (a build is under way)" : "")}};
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

struct ImageFileFlags {
  std::string file;
  std::string id;
};

absl::StatusOr<int> ExportImage(const Context& context, const ImageFileFlags& flags) {
  const bool to_pipe = flags.file == "-";
  if (to_pipe && context.json) {
    return absl::InvalidArgumentError("the image and --json cannot share stdout; name a file");
  }
  ASSIGN_OR_RETURN(const ExportedImage made, WriteImageFile(context.daemon, flags.file));
  if (to_pipe) {
    Note("sandy: exported image " + made.image.id());
    return 0;
  }
  if (context.json) {
    return FinishJson(
        {{"path", flags.file}, {"bytes", made.bytes}, {"image", client::ToJson(made.image)}});
  }
  return Finish(FormatTable(
      {{"id:", made.image.id()},
       {"file:", absl::StrCat(Printable(flags.file), " (", FormatBytes(made.bytes), ")")}}));
}

absl::StatusOr<int> ImportImage(const Context& context, const ImageFileFlags& flags) {
  const absl::StatusOr<v1::Image> image = ImportImageFile(context.daemon, flags.file, flags.id);
  RETURN_IF_ERROR(Annotate(
      image.status(), "cannot import " + (flags.file == "-" ? "stdin" : Printable(flags.file))));
  return PrintImage(context, *image);
}

}  // namespace

void AddImageCommand(Command& root) {
  const auto force = std::make_shared<bool>();
  Command image =
      root.Add("image", "Build, copy, delete or describe the image that all sandboxes share");
  image.Alias("snapshot");
  image.Add("create", "Build the image, unless a current one exists")
      .Flag("--force", *force, "Rebuild a current image (needs manage_images)")
      .Does({[force](const Context& context) { return CreateImage(context, *force); }});
  image.Add("delete", "Delete the image (needs manage_images)")
      .Flag("--force", *force, "Accepted, and changes nothing")
      .Does({DeleteImage});
  const auto flags = std::make_shared<ImageFileFlags>();
  image.Add("export", "Write the image to a file, for a host with no network")
      .RequiredText("file", "FILE", flags->file, "The file to write, or - for stdout")
      .Does(WithFlags(flags, ExportImage));
  image.Add("import", "Make an exported image the current one (needs root)")
      .RequiredText("file", "FILE", flags->file, "The file to read, or - for stdin")
      .Text("--id", "ID", flags->id, "Refuse any image but the one with this id")
      .Does(WithFlags(flags, ImportImage));
  image.Add("show", "Describe the image").Does({ShowImage});
}

}  // namespace sandy::ctl

#include "sandyd/image/builder.h"

#include <filesystem>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandyd/guest/layout.h"
#include "sandyd/image/seal.h"
#include "sandyd/jails/libraries.h"

namespace sandy {
namespace {

namespace fs = std::filesystem;

constexpr absl::Duration kMaxBuildTime = absl::Minutes(30);

// Copies Node with its loader and libraries, so that the image needs nothing from the host.
absl::Status CopyNode(const Installation& installation, const fs::path& node,
                      const fs::path& root) {
  RETURN_IF_ERROR(installation.CheckTrust(installation.node));
  ASSIGN_OR_RETURN(auto files, FindLibraries(node));
  files[guest::kNode] = node;
  for (const auto& [inside, source] : files) {
    RETURN_IF_ERROR(installation.CheckTrust(source));
    std::error_code error;
    fs::create_directories((root / inside).parent_path(), error);
    if (!error) fs::copy_file(source, root / inside, error);
    if (error) return ErrnoError("copy " + source, error.value());
  }
  return SealTree(root).status();  // So that the builder can run it.
}

// Nothing that the builder can write can be executed. So the compiler that the first stage fetched
// is sealed, and the second stage has it read-only.
absl::Status BindCompiler(const fs::path& work, JailPlan& plan) {
  const std::string compiler = "out/node_modules/@typescript";
  ASSIGN_OR_RETURN(const UniqueFd folder, Open(work, O_PATH | O_DIRECTORY));
  RETURN_IF_ERROR(OpenWithoutLinks(folder.get(), compiler, O_PATH | O_DIRECTORY).status());
  RETURN_IF_ERROR(SealTree(work / compiler).status());
  return plan.Bind(work / compiler, "build/" + compiler);
}

enum class Stage : uint8_t { kInstall, kDescribe };

// Leaves the stage's results in `work`/out.
absl::Status RunStage(const Installation& installation, Jailer& jailer, const UidPool::Lease& uid,
                      Stage stage, const fs::path& root, const fs::path& work,
                      const Progress& progress, const std::atomic<bool>& abandon) {
  const bool installs = stage == Stage::kInstall;
  ASSIGN_OR_RETURN(JailPlan plan, PlanBuilder(installation, root, work,
                                              {installs ? "build.js" : "describe.js"}, installs));
  if (!installs) RETURN_IF_ERROR(BindCompiler(work, plan));
  absl::Status built = RunBuilder(jailer, uid, std::move(plan), kMaxBuildTime, progress,
                                  [&abandon] { return !abandon; });
  if (abandon) return absl::AbortedError("sandyd is stopping");
  if (!absl::IsInternal(built)) return built;
  return absl::InternalError(
      Message(built) +
      "\nCheck the free disk space, and that root's npm settings reach a registry");
}

// Moves the builder's results into the image. They are sealed first, which proves that no path
// below leads through a link.
absl::Status TakeResults(const fs::path& work, const fs::path& image) {
  RETURN_IF_ERROR(SealTree(work / "out").status());
  for (const auto& [from, to] :
       {std::pair("node_modules", "root/node_modules"), std::pair("aws-catalog", "aws-catalog"),
        std::pair("aws-access", "aws-access"), std::pair("node-version", "node-version")}) {
    RETURN_IF_ERROR(Sys(rename((work / "out" / from).c_str(), (image / to).c_str()), from));
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<image::Manifest> BuildImage(const Installation& installation, Jailer& jailer,
                                           const std::string& staging, const Progress& progress,
                                           const std::atomic<bool>& abandon) {
  std::error_code error;
  const fs::path node = fs::canonical(installation.node, error);
  if (error) return ErrnoError("find Node 24 at " + installation.node, error.value());
  const fs::path image = fs::path(staging) / "image";
  const fs::path work = fs::path(staging) / "work";

  progress("copying Node and its libraries");
  RETURN_IF_ERROR(CopyNode(installation, node, image / "root"));
  ASSIGN_OR_RETURN(const UidPool::Lease uid, jailer.AcquireUid());
  RETURN_IF_ERROR(MakeWorkFolder(work, *uid));
  for (const Stage stage : {Stage::kInstall, Stage::kDescribe}) {
    RETURN_IF_ERROR(
        RunStage(installation, jailer, uid, stage, image / "root", work, progress, abandon));
  }
  progress("sealing the image");
  RETURN_IF_ERROR(TakeResults(work, image));
  ASSIGN_OR_RETURN(const SealedTree tree, SealTree(image));
  ASSIGN_OR_RETURN(const std::string version, ReadFile(image / "node-version", 64));

  image::Manifest manifest;
  manifest.set_id(tree.digest);
  manifest.set_recipe(Sha256OfFiles(installation.recipe_files));
  manifest.set_created_at_ms(NowMs());
  manifest.set_node_version(Printable(version));
  manifest.set_files(tree.files);
  manifest.set_bytes(tree.bytes);
  return manifest;
}

}  // namespace sandy

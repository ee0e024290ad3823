#include "sandyd/image/builder.h"

#include <sys/utsname.h>

#include <filesystem>

#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/sandbox_layout.h"
#include "lib/base/text.h"
#include "lib/base/time.h"
#include "sandyd/image/compatibility.h"
#include "sandyd/image/seal.h"
#include "sandyd/jails/libraries.h"

namespace sandy {
namespace {

namespace fs = std::filesystem;

constexpr absl::Duration kMaxBuildTime = absl::Minutes(30);
constexpr const char* kWaysOut =
    "\nAn operator can name a proxy in the policy's `network`, or a registry in root's npm "
    "settings "
    "(/etc/npmrc). A host with no network needs `sandyctl image import`";

// The builder cannot execute files on a writable mount. So this seals the compiler that the first
// stage downloaded, and mounts it read-only for the last stage.
absl::Status BindCompiler(const fs::path& work, JailPlan& plan) {
  const std::string compiler = "out/node_modules/@typescript";
  ASSIGN_OR_RETURN(const UniqueFd folder, Open(work, O_PATH | O_DIRECTORY));
  RETURN_IF_ERROR(OpenWithoutLinks(folder.get(), compiler, O_PATH | O_DIRECTORY).status());
  RETURN_IF_ERROR(SealTree(work / compiler).status());
  return plan.Bind(work / compiler, "build/" + compiler);
}

// Moves `name` out of the builder's work folder. Sealing it first proves that no path in it goes
// through a link.
absl::Status Take(const fs::path& staging, const std::string& name) {
  RETURN_IF_ERROR(SealTree(staging / "work" / name).status());
  return Sys(rename((staging / "work" / name).c_str(), (staging / name).c_str()), name);
}

// No stage both has network access and runs a package's code. The tables of AWS operations are
// built and moved out of the builder's reach before any package but the AWS SDK has run.
absl::Status RunStages(const Installation& installation, Jailer& jailer,
                       const v1::NetworkSettings& network, const fs::path& staging,
                       const Progress& progress, const std::atomic<bool>& abandon) {
  const fs::path work = staging / "work";
  ASSIGN_OR_RETURN(const UidPool::Lease uid, jailer.AcquireUid());
  RETURN_IF_ERROR(MakeWorkFolder(work, *uid));
  const auto plan = [&](const std::string& program, bool downloads) {
    return PlanBuilder(installation, staging / "image/root", work, {program},
                       downloads ? &network : nullptr);
  };
  const auto run = [&](JailPlan stage) {
    absl::Status built = RunBuilder(jailer, /*quota_owner=*/std::nullopt, uid, std::move(stage),
                                    kMaxBuildTime, progress, [&abandon] { return !abandon; });
    if (abandon) return absl::AbortedError("sandyd is stopping");
    return built;
  };

  ASSIGN_OR_RETURN(JailPlan download, plan("download.js", /*downloads=*/true));
  const absl::Status downloaded = run(std::move(download));
  if (absl::IsInternal(downloaded)) return absl::InternalError(Message(downloaded) + kWaysOut);
  RETURN_IF_ERROR(downloaded);

  ASSIGN_OR_RETURN(JailPlan tabulate, plan("tabulate.js", /*downloads=*/false));
  RETURN_IF_ERROR(run(std::move(tabulate)));
  RETURN_IF_ERROR(Take(staging, "tables"));

  ASSIGN_OR_RETURN(JailPlan describe, plan("describe.js", /*downloads=*/false));
  RETURN_IF_ERROR(describe.Bind(staging / "tables", "tables"));
  RETURN_IF_ERROR(BindCompiler(work, describe));
  return run(std::move(describe));
}

absl::Status Assemble(const fs::path& staging) {
  RETURN_IF_ERROR(Take(staging, "out"));
  for (const auto& [from, to] : {std::pair("out/node_modules", "image/root/node_modules"),
                                 std::pair("out/node-version", "image/node-version"),
                                 std::pair("tables/aws-catalog", "image/aws-catalog"),
                                 std::pair("tables/aws-access", "image/aws-access")}) {
    RETURN_IF_ERROR(Sys(rename((staging / from).c_str(), (staging / to).c_str()), from));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CopyNode(const Installation& installation, const Jailer& jailer,
                      const fs::path& root) {
  std::error_code error;
  const fs::path node = fs::canonical(installation.node, error);
  if (error) return ErrnoError("find Node 24 at " + installation.node, error.value());
  RETURN_IF_ERROR(installation.CheckTrust(installation.node));
  ASSIGN_OR_RETURN(auto files, FindLibraries(node));
  files[guest::kNode] = node;
  for (const auto& [inside, source] : files) {
    RETURN_IF_ERROR(installation.CheckTrust(source));
    fs::create_directories((root / inside).parent_path(), error);
    const uint64_t bytes = error ? 0 : fs::file_size(source, error);
    if (error) return ErrnoError("copy " + source, error.value());
    ASSIGN_OR_RETURN(const UniqueFd folder, Open(root, O_PATH | O_DIRECTORY));
    RETURN_IF_ERROR(jailer.CheckRoom(folder.get(), bytes));
    fs::copy_file(source, root / inside, error);
    if (error) return ErrnoError("copy " + source, error.value());
  }
  return SealTree(root).status();  // So that the builder can run it.
}

std::string RecipeStamp(const Installation& installation) {
  utsname host = {};
  uname(&host);
  return absl::StrCat(Sha256OfFiles(installation.recipe_files), " ", host.machine, "\n");
}

absl::StatusOr<image::Manifest> BuildImage(const Installation& installation, Jailer& jailer,
                                           const v1::NetworkSettings& network,
                                           const std::string& staging, const Progress& progress,
                                           const std::atomic<bool>& abandon) {
  const fs::path image = fs::path(staging) / "image";

  progress("copying Node and its libraries");
  RETURN_IF_ERROR(CopyNode(installation, jailer, image / "root"));
  RETURN_IF_ERROR(RunStages(installation, jailer, network, staging, progress, abandon));
  progress("sealing the image");
  RETURN_IF_ERROR(Assemble(staging));
  RETURN_IF_ERROR(WriteAddedPackages(image, installation.added_packages));
  RETURN_IF_ERROR(ReplaceFile(image / "recipe", RecipeStamp(installation), 0644));
  return SealImage(installation, image);
}

absl::StatusOr<image::Manifest> SealImage(const Installation& installation, const fs::path& image) {
  ASSIGN_OR_RETURN(const SealedTree tree, SealTree(image));
  ASSIGN_OR_RETURN(const std::string version, ReadFile(image / "node-version", 64));

  image::Manifest manifest;
  manifest.set_id(tree.digest);
  manifest.set_recipe(Sha256OfFiles(installation.recipe_files));
  manifest.set_layout(kImageLayout);
  manifest.set_created_at_ms(NowMs());
  manifest.set_node_version(Printable(version));
  manifest.set_files(tree.files);
  manifest.set_bytes(tree.bytes);
  return manifest;
}

}  // namespace sandy

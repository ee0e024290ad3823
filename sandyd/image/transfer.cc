#include "sandyd/image/transfer.h"

#include <sys/stat.h>

#include <algorithm>
#include <vector>

#include <absl/cleanup/cleanup.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/strip.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/log.h"
#include "lib/base/version.h"
#include "sandyd/image/seal.h"

namespace sandy {
namespace {

constexpr uint64_t kMaxImageBytes = 4096 * kMiB;
constexpr uint64_t kMaxImageFiles = 500'000;
constexpr absl::Duration kMaxTransferTime = absl::Minutes(30);
constexpr size_t kArchivePieceBytes = 1 * kMiB;

// Whether this is something that an image's folder gains after it is sealed, for the store or for
// the microVM. The id does not cover these.
bool IsAddedLater(const std::string& name) {
  return name == "manifest" || name == "root.erofs" || name == "staging";
}

absl::StatusOr<std::vector<std::string>> ListImage(const std::string& path) {
  ASSIGN_OR_RETURN(const UniqueFd folder, Open(path, O_PATH | O_DIRECTORY));
  return ListDirectory(folder.get());
}

// The most that an image takes on a disk, or in an archive.
uint64_t RoomFor(uint64_t bytes, uint64_t files) { return bytes + files * 4 * kKiB + 1 * kMiB; }

absl::Status CheckImageSize(uint64_t bytes, uint64_t files) {
  if (bytes <= kMaxImageBytes && files <= kMaxImageFiles) return absl::OkStatus();
  return absl::InvalidArgumentError(absl::StrCat("the image has ", bytes / kMiB, " MB in ", files,
                                                 " files, and the limit is ", kMaxImageBytes / kMiB,
                                                 " MB in ", kMaxImageFiles));
}

// The program, with the arguments that guest/builder/archive.ts reads.
std::vector<std::string> ArchiveCommand(const char* program, const Installation& installation) {
  return {program, std::string(Version()), Sha256OfFiles(installation.recipe_files)};
}

v1::ImagePart Announce(const image::Manifest& manifest) {
  v1::ImagePart part;
  v1::Image& image = *part.mutable_image();
  image.set_state(v1::Image::READY);
  DescribeManifest(manifest, image);
  return part;
}

}  // namespace

ImageTransfer::ImageTransfer(std::string folder, const Installation& installation, Jailer& jailer,
                             ImageManager& images, audit::Log& audit)
    : folder_(std::move(folder)),
      installation_(installation),
      jailer_(jailer),
      images_(images),
      audit_(audit) {
  LogIfError(RemoveTree(folder_), "tidy an export");
}

absl::Status ImageTransfer::Export(const audit::Subject& who, const Send& send,
                                   const std::function<bool()>& goes_on) {
  ASSIGN_OR_RETURN(const std::shared_ptr<const Image> image, images_.Acquire());
  const image::Manifest& manifest = image->manifest;
  if (manifest.recipe() != Sha256OfFiles(installation_.recipe_files)) {
    return absl::FailedPreconditionError(
        "it is outdated; build a current one with `sandyctl image create`");
  }
  RETURN_IF_ERROR(CheckImageSize(manifest.bytes(), manifest.files()));
  if (packing_.exchange(true)) {
    return absl::AbortedError("another export is under way; try again when it has ended");
  }
  const absl::Cleanup done = [this] { packing_ = false; };
  ASSIGN_OR_RETURN(const UniqueFd archive, Pack(*image, goes_on));
  RETURN_IF_ERROR(audit_.Append("image_export", who, {{"id", manifest.id()}}).status());

  for (v1::ImagePart part = Announce(manifest); goes_on() && send(part);) {
    std::string& piece = *part.mutable_data();
    piece.resize(kArchivePieceBytes);
    const ssize_t count = read(archive.get(), piece.data(), piece.size());
    if (count <= 0) return Sys(count, "read the archive");
    piece.resize(count);
  }
  return absl::CancelledError("the export was given up");
}

absl::StatusOr<UniqueFd> ImageTransfer::Pack(const Image& image,
                                             const std::function<bool()>& goes_on) {
  const std::string work = folder_ + "/work";
  ASSIGN_OR_RETURN(const UidPool::Lease uid, jailer_.AcquireUid());
  const absl::Cleanup tidy = [this] { LogIfError(RemoveTree(folder_), "tidy an export"); };
  RETURN_IF_ERROR(Sys(mkdir(folder_.c_str(), 0700), folder_));
  RETURN_IF_ERROR(MakeWorkFolder(work, *uid));

  ASSIGN_OR_RETURN(JailPlan plan,
                   PlanBuilder(installation_, image.Root(), work,
                               ArchiveCommand("pack.js", installation_), /*network=*/nullptr));
  plan.spec().set_max_file_bytes(RoomFor(image.manifest.bytes(), image.manifest.files()));
  ASSIGN_OR_RETURN(const std::vector<std::string> parts, ListImage(image.folder));
  for (const std::string& part : parts) {
    if (IsAddedLater(part)) continue;
    RETURN_IF_ERROR(plan.Bind(absl::StrCat(image.folder, "/", part), "image/" + part));
  }
  RETURN_IF_ERROR(RunBuilder(
      jailer_, /*quota_owner=*/std::nullopt, uid, std::move(plan), kMaxTransferTime,
      [](const std::string&) {}, goes_on));
  RETURN_IF_ERROR(SealTree(work).status());
  return Open(work + "/archive", O_RDONLY);
}

absl::Status ImageTransfer::Import(const audit::Subject& who, const Receive& receive,
                                   const std::function<bool()>& goes_on) {
  v1::ImagePart first;
  if (!receive(first) || !IsSha256(first.image().id())) {
    return absl::InvalidArgumentError("an import must start with the image's id");
  }
  const v1::Image& announced = first.image();
  const auto record = [&](const char* outcome, const absl::Status& status) {
    const audit::Fields fields = {
        {"outcome", outcome}, {"id", announced.id()}, {"error", Message(status)}};
    return audit_.Append("image_import", who, fields).status();
  };
  RETURN_IF_ERROR(record("started", absl::OkStatus()));
  const auto make = [&](const std::string& staging) -> absl::StatusOr<image::Manifest> {
    RETURN_IF_ERROR(CheckImageSize(announced.bytes(), announced.files()));
    RETURN_IF_ERROR(SaveArchive(staging, announced, receive));
    RETURN_IF_ERROR(Unpack(staging, announced, goes_on));
    const std::string tree = staging + "/work/image";
    ASSIGN_OR_RETURN(image::Manifest manifest, SealAndCheck(tree, announced));
    RETURN_IF_ERROR(Sys(rename(tree.c_str(), (staging + "/image").c_str()), "move the image"));
    return manifest;
  };
  absl::Status imported = images_.Replace(make);
  LogIfError(record(imported.ok() ? "ok" : "failed", imported), "image");
  return imported;
}

absl::Status ImageTransfer::SaveArchive(const std::string& staging, const v1::Image& announced,
                                        const Receive& receive) const {
  uint64_t room = RoomFor(announced.bytes(), announced.files());
  ASSIGN_OR_RETURN(const UniqueFd file,
                   Open(staging + "/archive", O_WRONLY | O_CREAT | O_EXCL, 0600));
  RETURN_IF_ERROR(Sys(fchmod(file.get(), 0644), "let the jail read the archive"));
  RETURN_IF_ERROR(jailer_.CheckRoom(file.get(), room));
  for (v1::ImagePart part; receive(part);) {
    if (part.data().empty() || part.data().size() > room) {
      return absl::InvalidArgumentError("the archive does not fit the size that it announces");
    }
    room -= part.data().size();
    RETURN_IF_ERROR(jailer_.CheckRoom(file.get(), part.data().size()));
    RETURN_IF_ERROR(WriteAll(file.get(), part.data()));
  }
  return absl::OkStatus();
}

// The jail runs this installation's own Node, and cannot execute what it writes.
absl::Status ImageTransfer::Unpack(const std::string& staging, const v1::Image& announced,
                                   const std::function<bool()>& goes_on) {
  const std::string root = staging + "/node";
  const std::string work = staging + "/work";
  RETURN_IF_ERROR(CopyNode(installation_, jailer_, root));
  ASSIGN_OR_RETURN(const UidPool::Lease uid, jailer_.AcquireUid());
  RETURN_IF_ERROR(MakeWorkFolder(work, *uid));

  std::vector<std::string> command = ArchiveCommand("unpack.js", installation_);
  command.push_back(absl::StrCat(announced.files()));
  command.push_back(absl::StrCat(announced.bytes()));
  ASSIGN_OR_RETURN(JailPlan plan, PlanBuilder(installation_, root, work, std::move(command),
                                              /*network=*/nullptr));
  RETURN_IF_ERROR(plan.Bind(staging + "/archive", "archive"));
  absl::Status refusal;
  const auto listen = [&refusal](absl::string_view line) {
    if (absl::ConsumePrefix(&line, "refused: ")) refusal = absl::InvalidArgumentError(line);
  };
  absl::Status unpacked = RunBuilder(jailer_, /*quota_owner=*/std::nullopt, uid, std::move(plan),
                                     kMaxTransferTime, listen, goes_on);
  RETURN_IF_ERROR(refusal);
  return unpacked;
}

// Trusts nothing that the jail has checked.
absl::StatusOr<image::Manifest> ImageTransfer::SealAndCheck(const std::string& tree,
                                                            const v1::Image& announced) const {
  ASSIGN_OR_RETURN(image::Manifest manifest, SealImage(installation_, tree));
  if (manifest.id() != announced.id()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "its contents have the id ", manifest.id(), ", and not the ", announced.id(),
        " that it announces. The file was altered, or the image was damaged before its export; "
        "export it again"));
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> parts, ListImage(tree));
  if (std::ranges::any_of(parts, IsAddedLater) ||
      ReadFile(tree + "/recipe", 1 * kKiB).value_or("") != RecipeStamp(installation_)) {
    return absl::InvalidArgumentError(
        "its contents were not built by this release of Sandy, with this policy's packages, for "
        "this architecture; export the image from a host that is like this one");
  }
  manifest.set_created_at_ms(
      std::clamp<int64_t>(announced.created_at_ms(), 0, manifest.created_at_ms()));
  return manifest;
}

}  // namespace sandy

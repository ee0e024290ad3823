#include "sandyctl/image_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "client/common/whole_file.h"
#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/text.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

// A header is the magic number of a skippable frame, its length (504) and a name. Then come one
// byte that gives the length of a v1::Image, that message, and zeros.
constexpr absl::string_view kImageMagic("\x50\x2A\x4D\x18\xF8\x01\0\0sandy-image 1\n", 22);
constexpr size_t kImageHeaderBytes = 512;

// Gives fewer than `count` bytes only at the end of the input.
absl::StatusOr<std::string> ReadPiece(int fd, size_t count) {
  std::string piece(count, '\0');
  size_t filled = 0;
  while (filled < count) {
    const ssize_t more = read(fd, piece.data() + filled, count - filled);
    if (more == 0) break;
    if (more < 0 && errno != EINTR) return ErrnoError("read");
    if (more > 0) filled += more;
  }
  piece.resize(filled);
  return piece;
}

std::string ImageHeader(const v1::Image& image) {
  const std::string message = image.SerializeAsString();
  std::string header(kImageMagic);
  header += static_cast<char>(message.size());
  header += message;
  header.resize(kImageHeaderBytes);
  return header;
}

absl::StatusOr<v1::Image> ReadImageHeader(int fd) {
  ASSIGN_OR_RETURN(const std::string header, ReadPiece(fd, kImageHeaderBytes));
  if (header.empty()) return absl::InvalidArgumentError("it is empty");
  if (!absl::StartsWith(kImageMagic, header.substr(0, kImageMagic.size()))) {
    return absl::InvalidArgumentError("it is not a file that `sandyctl image export` wrote");
  }
  if (header.size() < kImageHeaderBytes) {
    return absl::InvalidArgumentError("the file is cut short; copy it again");
  }
  const auto length = static_cast<unsigned char>(header[kImageMagic.size()]);
  v1::Image image;
  if (!image.ParseFromString(header.substr(kImageMagic.size() + 1, length)) ||
      !IsSha256(image.id())) {
    return absl::InvalidArgumentError("the file is damaged or was altered; copy it again");
  }
  return image;
}

absl::Status CheckImageReplaceable(int folder, const std::string& name) {
  struct stat info = {};
  if (fstatat(folder, name.c_str(), &info, AT_SYMLINK_NOFOLLOW) < 0)
    return errno == ENOENT ? absl::OkStatus() : ErrnoError("look at it");
  if (S_ISREG(info.st_mode)) {
    ASSIGN_OR_RETURN(const UniqueFd old, OpenAt(folder, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW));
    ASSIGN_OR_RETURN(const std::string start, ReadPiece(old.get(), kImageMagic.size()));
    if (start.empty() || start == kImageMagic) return absl::OkStatus();
  }
  return absl::InvalidArgumentError("it exists, and is not an earlier export; choose another name");
}

absl::StatusOr<UniqueFd> OpenImageFolder(const std::string& path) {
  if (BaseName(path).empty()) return absl::InvalidArgumentError("name a file, and not a folder");
  const std::string parent = path.substr(0, path.rfind('/') + 1);
  ASSIGN_OR_RETURN(UniqueFd folder, Open(parent.empty() ? "." : parent, O_PATH | O_DIRECTORY));
  RETURN_IF_ERROR(CheckImageReplaceable(folder.get(), BaseName(path)));
  return folder;
}

absl::Status DownloadImage(const client::Daemon& daemon, int fd, ExportedImage& made) {
  Note("sandy: packing the image");
  std::stop_source hang_up;
  absl::Status written;
  const auto write = [&](const v1::ImagePart& part) {
    if (!written.ok()) return;
    if (part.has_image()) made.image = part.image();
    const std::string bytes = part.has_image() ? ImageHeader(part.image()) : part.data();
    made.bytes += bytes.size();
    written = WriteAll(fd, bytes);
    if (!written.ok()) hang_up.request_stop();
  };
  absl::Status ended = daemon.ExportImage(write, hang_up.get_token());
  RETURN_IF_ERROR(Annotate(written, "cannot write the image"));
  return ended;
}

}  // namespace

absl::StatusOr<ExportedImage> WriteImageFile(const client::Daemon& daemon,
                                             const std::string& path) {
  ExportedImage made;
  if (path == "-") {
    if (isatty(STDOUT_FILENO) == 1) {
      return absl::InvalidArgumentError("stdout is a terminal; use a pipe, or name a file");
    }
    RETURN_IF_ERROR(DownloadImage(daemon, STDOUT_FILENO, made));
    return made;
  }
  const absl::StatusOr<UniqueFd> folder = OpenImageFolder(path);
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kInvalidArgument,
                           Annotate(folder.status(), "cannot write " + Printable(path))));
  RETURN_IF_ERROR(client::WriteWholeFile(
      folder->get(), BaseName(path), 0644,
      [&](const UniqueFd& file) { return DownloadImage(daemon, file.get(), made); }));
  return made;
}

absl::StatusOr<v1::Image> ImportImageFile(const client::Daemon& daemon, const std::string& path,
                                          const std::string& id) {
  const std::string wanted = absl::AsciiStrToLower(id);
  if (!id.empty() && !IsSha256(wanted)) {
    return absl::InvalidArgumentError(
        "--id takes all 64 digits of the id, which `sandyctl image show` prints on the other host");
  }
  if (path == "-" && isatty(STDIN_FILENO) == 1) {
    return absl::InvalidArgumentError("it is a terminal; use a pipe, or name a file");
  }
  const absl::StatusOr<UniqueFd> file =
      path == "-" ? Duplicate(STDIN_FILENO) : Open(path, O_RDONLY);
  const absl::StatusOr<v1::Image> announced =
      file.ok() ? ReadImageHeader(file->get()) : file.status();
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kInvalidArgument, announced.status()));
  // sandyd holds the contents to the announced id.
  if (!id.empty() && announced->id() != wanted) {
    return absl::InvalidArgumentError(
        absl::StrCat("it holds image ", announced->id(), ", and --id asks for ", wanted));
  }

  Note("sandy: unpacking and checking the image");
  bool is_first = true;
  return daemon.ImportImage([&](v1::ImagePart& part) -> absl::StatusOr<bool> {
    if (std::exchange(is_first, false)) {
      *part.mutable_image() = *announced;
      return true;
    }
    // A small piece, so that sandyd does not take a slow pipe for a stalled client.
    ASSIGN_OR_RETURN(*part.mutable_data(), ReadPiece(file->get(), 64 * kKiB));
    return !part.data().empty();
  });
}

}  // namespace sandy::ctl

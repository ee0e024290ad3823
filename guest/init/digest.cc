#include "guest/init/digest.h"

#include <sys/stat.h>

#include <array>

#include <absl/strings/str_split.h>
#include <absl/time/time.h>
#include <openssl/sha.h>

#include "lib/base/file.h"

namespace sandy::init {
namespace {

// One component at a time, because the sandbox's seccomp filter refuses openat2.
absl::StatusOr<UniqueFd> OpenBeneath(const std::string& folder, const std::string& path) {
  ASSIGN_OR_RETURN(UniqueFd fd, Open(folder, O_PATH | O_DIRECTORY));
  for (const absl::string_view part : absl::StrSplit(path, '/')) {
    if (part == "..") return absl::InvalidArgumentError("it is outside the output folder");
    ASSIGN_OR_RETURN(fd, OpenAt(fd.get(), std::string(part), O_RDONLY | O_NOFOLLOW | O_NONBLOCK));
  }
  return fd;
}

absl::StatusOr<guest::Digest> TryDigest(const std::string& folder, const std::string& path,
                                        const std::function<bool()>& go_on) {
  ASSIGN_OR_RETURN(const UniqueFd file, OpenBeneath(folder, path));
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(file.get(), &info), "fstat"));
  if (!S_ISREG(info.st_mode)) return absl::InvalidArgumentError("it is not a plain file");

  guest::Digest digest;
  digest.set_modified_at_ms(absl::ToUnixMillis(absl::TimeFromTimespec(info.st_mtim)));
  SHA256_CTX context;
  SHA256_Init(&context);
  std::array<char, 65536> buffer;
  for (ssize_t count = 0; (count = read(file.get(), buffer.data(), buffer.size())) != 0;) {
    RETURN_IF_ERROR(Sys(count, "read"));
    if (!go_on()) return absl::AbortedError("the output folder is full");
    SHA256_Update(&context, buffer.data(), count);
    digest.set_size(digest.size() + count);
  }
  std::array<unsigned char, SHA256_DIGEST_LENGTH> hash;
  SHA256_Final(hash.data(), &context);
  digest.set_sha256(hash.data(), hash.size());
  return digest;
}

}  // namespace

guest::Digest DigestFile(const std::string& folder, const std::string& path,
                         const std::function<bool()>& go_on) {
  absl::StatusOr<guest::Digest> digest = TryDigest(folder, path, go_on);
  if (digest.ok()) return *std::move(digest);
  guest::Digest none;
  if (!absl::IsNotFound(digest.status())) none.set_problem(Message(digest.status()));
  return none;
}

}  // namespace sandy::init

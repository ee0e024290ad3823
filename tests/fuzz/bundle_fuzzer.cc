#include <sys/mman.h>

#include <algorithm>
#include <map>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "client/bundle/bundle.h"
#include "client/bundle/key_file.h"
#include "client/bundle/zip_writer.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "tests/fuzz/fuzzer.h"

namespace sandy::bundle {
namespace {

using Files = std::map<std::string, std::string>;

Files FilesOf(const std::string& path) {
  const ZipReader zip = ZipReader::Open(Open(path, O_RDONLY).value()).value();
  Files files;
  for (const ZipEntry& entry : zip.entries()) {
    if (!entry.name.ends_with('/')) files[entry.name] = zip.ReadWhole(entry, SIZE_MAX).value();
  }
  return files;
}

// Checksums stop most changes to a zip. So other inputs say which entry of the seed to change, and
// where, and what to write there.
void WriteChanged(Files files, absl::string_view change, const UniqueFd& file) {
  const auto byte = [change](size_t at) { return size_t{static_cast<uint8_t>(change[at])}; };
  std::string& content = std::next(files.begin(), std::ptrdiff_t(byte(0) % files.size()))->second;
  content.replace((byte(1) << 8 | byte(2)) % (content.size() + 1), byte(3),
                  std::string(change.substr(4)));
  ZipWriter zip(file, absl::UnixEpoch());
  for (const auto& [name, text] : files) Require(zip.Add(name, text).ok(), "an entry is written");
  Require(zip.Finish().ok(), "the zip is written");
}

// scripts/fuzz puts the seeds in the working directory.
void Fuzz(absl::string_view bytes) {
  static const evidence::PublicKeys keys = ReadKeyFile("seeds/host.pem").value();
  static const Files seed = FilesOf("seeds/session.zip");
  ParseKeyFile(bytes).IgnoreError();

  const UniqueFd file(memfd_create("bundle", MFD_CLOEXEC));
  if (absl::StartsWith(bytes, "PK") || bytes.size() < 4) {
    Require(WriteAll(file.get(), bytes).ok(), "the input is written");
  } else {
    WriteChanged(seed, bytes, file);
  }
  const std::string path = absl::StrCat("/proc/self/fd/", file.get());
  const absl::StatusOr<VerifiedBundle> opened = OpenAndVerify(path, keys);
  Require(opened.ok(), "every file gets a verdict");
  for (const Alteration& found : opened->verdict.alterations) {
    Require(Printable(found.detail) == found.detail, "a verdict is printable");
  }
  Require(!opened->bundle || std::ranges::includes(seed, FilesOf(path)),
          "a genuine bundle has only what was signed");
}

}  // namespace
}  // namespace sandy::bundle

SANDY_FUZZ(sandy::bundle::Fuzz)

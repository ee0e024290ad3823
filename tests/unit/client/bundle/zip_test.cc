#include <sys/mman.h>

#include <map>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/bundle/zip_format.h"
#include "client/bundle/zip_reader.h"
#include "client/bundle/zip_writer.h"
#include "lib/base/file.h"
#include "tests/support/scratch.h"

namespace sandy::bundle::zip_test {

using Files = std::map<std::string, std::string>;
using ::testing::HasSubstr;

Files TwoFiles() { return {{"aa/one", "the first"}, {"twö", std::string(300, 'x')}}; }

std::string ZipOf(const Files& files) {
  const UniqueFd file(memfd_create("zip", MFD_CLOEXEC));
  ZipWriter writer(file, absl::FromUnixSeconds(1'800'000'000));
  for (const auto& [name, content] : files) EXPECT_TRUE(writer.Add(name, content).ok());
  return BytesAt(file, 0, writer.Finish().value());
}

absl::StatusOr<ZipReader> ReaderOf(const std::string& zip) {
  UniqueFd file(memfd_create("zip", MFD_CLOEXEC));
  RETURN_IF_ERROR(WriteAll(file.get(), zip));
  return ZipReader::Open(std::move(file));
}

absl::StatusOr<Files> FilesOf(const std::string& zip) {
  ASSIGN_OR_RETURN(const ZipReader reader, ReaderOf(zip));
  Files files;
  for (const ZipEntry& entry : reader.entries()) {
    ASSIGN_OR_RETURN(files[entry.name], reader.ReadWhole(entry, kMaxEntryBytes));
  }
  return files;
}

// Sets a number in the header of a zip's only entry, and in the directory's copy of that.
std::string WithNumber(std::string zip, size_t local_offset, uint64_t value) {
  zip.replace(zip.rfind("PK\1\2") + local_offset + 2, 4, LittleEndian(value, 4));
  return zip.replace(local_offset, 4, LittleEndian(value, 4));
}
constexpr size_t kPackedSize = 18;
constexpr size_t kUnpackedSize = 22;

TEST(Zip, ReadsWhatWasWritten) { EXPECT_EQ(FilesOf(ZipOf(TwoFiles())).value(), TwoFiles()); }

TEST(Zip, NoChangedByteChangesWhatItHolds) {
  const std::string zip = ZipOf(TwoFiles());
  size_t refused = 0;
  for (size_t bit = 0; bit < 8 * zip.size(); ++bit) {
    std::string changed = zip;
    changed[bit / 8] = static_cast<char>(changed[bit / 8] ^ 1 << bit % 8);
    const absl::StatusOr<Files> files = FilesOf(changed);
    refused += files.ok() ? 0 : 1;
    EXPECT_EQ(files.value_or(TwoFiles()), TwoFiles()) << bit;
  }
  EXPECT_GT(refused, 6 * zip.size());
}

TEST(Zip, RefusesBytesOutsideItsEntries) {
  const std::string zip = ZipOf(TwoFiles());
  for (size_t at = 0; at <= zip.size(); ++at) {
    EXPECT_FALSE(FilesOf(std::string(zip).insert(at, "?")).ok()) << at;
    EXPECT_EQ(FilesOf(zip.substr(0, at)).ok(), at == zip.size()) << at;
  }
  EXPECT_FALSE(FilesOf(zip + zip).ok());
  EXPECT_THAT(Message(FilesOf(zip.substr(0, zip.size() - 2) + LittleEndian(2, 2) + "hi").status()),
              HasSubstr("comment"));
}

TEST(Zip, RefusesBytesThatTheDirectoryStepsOver) {
  const std::string zip = ZipOf({{"a", "text"}});
  const size_t start = zip.find("PK\1\2");
  const std::string directory = zip.substr(start, zip.size() - start - kEndRecordBytes);
  const auto with = [&](const std::string& hidden) {
    return absl::StrCat(zip.substr(0, start), hidden, directory,
                        EndRecords({1, start + hidden.size(), directory.size()}, false));
  };
  EXPECT_TRUE(FilesOf(with("")).ok());
  const std::string second_entry = zip.substr(0, start);
  EXPECT_FALSE(FilesOf(with(second_entry)).ok());
  const uint64_t packed = FromLittleEndian(zip.substr(kPackedSize, 4));
  const std::string inside = WithNumber(with(second_entry), kPackedSize, packed + start);
  EXPECT_TRUE(ReaderOf(inside).ok());
  EXPECT_FALSE(FilesOf(inside).ok());
}

TEST(Zip, RefusesUnsafeNamesAndLinks) {
  const std::string zip = ZipOf(TwoFiles());
  for (const char* name :
       {"../one", "/a/one", "a//one", "./aone", "aa\\one", "aa\x1bone", "a\xff"}) {
    const std::string padded = std::string(name).append(6, 'e').substr(0, 6);
    EXPECT_THAT(Message(FilesOf(absl::StrReplaceAll(zip, {{"aa/one", padded}})).status()),
                HasSubstr("unsafe"));
  }
  std::string deep = "a";
  for (size_t level = 1; level < kMaxEntryDepth; ++level) deep += "/a";
  EXPECT_TRUE(IsEntryName(deep));
  EXPECT_FALSE(IsEntryName(deep + "/a"));
  EXPECT_FALSE(
      IsEntryName(deep.replace(0, 3, std::string(250, 'a') + "/" + std::string(250, 'b'))));

  std::string link = zip;
  link.replace(link.find("PK\1\2") + 40, 2, LittleEndian(0120777, 2));
  EXPECT_THAT(Message(FilesOf(link).status()), HasSubstr("link"));
}

TEST(Zip, RefusesABombBeforeUnpackingIt) {
  const std::string zip = ZipOf({{"a", std::string(1 * kMiB, '\0')}});
  for (const uint64_t size : {MaxUnpackedBytes(zip.size()) + 1, kMaxEntryBytes + 1}) {
    EXPECT_TRUE(absl::IsOutOfRange(ReaderOf(WithNumber(zip, kUnpackedSize, size)).status()));
  }
  const std::string entry = zip.substr(0, zip.size() - kEndRecordBytes);
  const size_t start = entry.rfind("PK\1\2");
  const std::string many = entry + EndRecords({kMaxEntries + 1, start, entry.size() - start}, true);
  EXPECT_TRUE(absl::IsOutOfRange(ReaderOf(many).status()));

  const ZipReader understated = ReaderOf(WithNumber(zip, kUnpackedSize, 10)).value();
  size_t taken = 0;
  EXPECT_TRUE(absl::IsDataLoss(understated.Read(understated.entries()[0], [&](auto piece) {
    taken += piece.size();
    return absl::OkStatus();
  })));
  EXPECT_LE(taken, 10);
}

TEST(Zip, NeverWritesWhatLooksLikeABomb) {
  const std::string zeros(30 * kMiB, '\0');
  EXPECT_TRUE(ReaderOf(ZipOf({{"a", zeros}, {"b", zeros}, {"c", zeros}})).ok());
}

TEST(Zip, HoldsMoreEntriesThanSixteenBitsCount) {
  Files files;
  while (files.size() < 66'000) files[absl::StrCat(files.size())];
  const std::string zip = ZipOf(files);
  EXPECT_EQ(ReaderOf(zip).value().entries().size(), files.size());
  const Scratch scratch;
  // NOLINTNEXTLINE(bugprone-command-processor,cert-env33-c,concurrency-mt-unsafe)
  EXPECT_EQ(std::system(("unzip -tqq " + scratch.Write("many.zip", zip)).c_str()), 0);
}

}  // namespace sandy::bundle::zip_test

#include "client/report/notebook.h"

#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <map>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/common/json.h"
#include "client/common/shape_masking.h"
#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"

namespace sandy::report {
namespace {

using client::Json;
using client::StringMember;

constexpr const char* kHypothesesFile = "hypotheses.json";
constexpr const char* kLedgerFile = "evidence.jsonl";
constexpr size_t kMaxHypothesesBytes = 1 * kMiB;
constexpr size_t kMaxLedgerBytes = 32 * kMiB;
constexpr size_t kMaxLedgerLines = 10 * kMaxReportClaims;

struct PlainFile {
  UniqueFd fd;
  int64_t bytes;
};

// Follows no link, and does not wait for a pipe's writer.
absl::StatusOr<PlainFile> OpenPlain(int folder, const std::string& path) {
  ASSIGN_OR_RETURN(UniqueFd fd, OpenWithoutLinks(folder, path, O_RDONLY | O_NONBLOCK));
  struct stat info = {};
  RETURN_IF_ERROR(Sys(fstat(fd.get(), &info), path));
  if (!S_ISREG(info.st_mode)) return absl::InvalidArgumentError(path + " is not a plain file");
  return PlainFile{std::move(fd), info.st_size};
}

// Empty unless the file can be read, and has this size.
std::string HashOf(int folder, const std::string& path, int64_t bytes) {
  const absl::StatusOr<PlainFile> file = OpenPlain(folder, path);
  if (!file.ok() || file->bytes != bytes) return "";
  Sha256 hash;
  std::array<char, 64 * kKiB> buffer;
  while (bytes > 0) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(file->fd.get(), buffer.data(), buffer.size()));
    if (count <= 0) return "";
    hash.Update({buffer.data(), static_cast<size_t>(count)});
    bytes -= count;
  }
  return hash.FinishHex();
}

std::string Entries(size_t count) {
  return absl::StrCat(count, count == 1 ? " entry" : " entries");
}

}  // namespace

SessionFiles::SessionFiles(absl::StatusOr<UniqueFd> output) {
  if (!output.ok()) {
    Note("output/", "could not be opened.");
    return;
  }
  output_ = *std::move(output);
  ReadHypotheses();
  ReadLedger();
}

void SessionFiles::Note(const char* name, absl::string_view words) {
  notebook_.notes.push_back({Code(name), Words(absl::StrCat(" ", words))});
}

// Empty if the file is missing. Also empty, with a note added, if it cannot be read.
std::string SessionFiles::Read(const char* name, size_t max_bytes) {
  const absl::StatusOr<PlainFile> file = OpenPlain(output_.get(), name);
  const absl::StatusOr<std::string> text =
      file.ok() ? ReadAll(file->fd.get(), max_bytes) : file.status();
  if (text.ok()) return std::string(absl::StripPrefix(*text, "\xEF\xBB\xBF"));
  if (absl::IsOutOfRange(text.status())) {
    Note(name, absl::StrCat("is larger than ", max_bytes / kMiB, " MiB, and was not read."));
  } else if (absl::IsInvalidArgument(text.status())) {
    Note(name, "is a symlink, a folder or a special file, and was not read.");
  } else if (!absl::IsNotFound(text.status())) {
    Note(name, "could not be read.");
  }
  return "";
}

void SessionFiles::ReadHypotheses() {
  const std::string text = Read(kHypothesesFile, kMaxHypothesesBytes);
  if (text.empty()) return;
  Json file = client::ParseJson(client::MaskShapes(text));
  if (!file.is_object() || !file["hypotheses"].is_array()) {
    Note(kHypothesesFile, "is not a JSON object, in UTF-8, with a list of hypotheses.");
    return;
  }
  notebook_.investigation = StringMember(file, "investigation");
  std::set<std::string> ids;
  size_t skipped = 0;
  for (const Json& item : file["hypotheses"]) {
    Hypothesis hypothesis = {StringMember(item, "id"), StringMember(item, "statement"),
                             StringMember(item, "status"), StringMember(item, "role")};
    if (!hypothesis.id.empty() && ids.insert(hypothesis.id).second) {
      notebook_.hypotheses.push_back(std::move(hypothesis));
    } else {
      ++skipped;
    }
  }
  if (skipped > 0) {
    Note(kHypothesesFile,
         absl::StrCat("has ", Entries(skipped), " with no id or a repeated one, left out here."));
  }
}

void SessionFiles::ReadLedger() {
  const std::string text = Read(kLedgerFile, kMaxLedgerBytes);
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    if (ledger_.size() == kMaxLedgerLines) {
      Note(kLedgerFile, absl::StrCat("was read only to its line ", kMaxLedgerLines, "."));
      return;
    }
    const Json entry = client::ParseJson(std::string(line));
    ledger_.emplace_back(StringMember(entry, "id"), StringMember(entry, "summary"));
  }
}

Notebook SessionFiles::CompareWith(const ExpectedReport& expected) const {
  Notebook notebook = notebook_;
  std::set<std::pair<std::string, std::string>> logged;
  std::map<std::pair<std::string, int64_t>, std::string> hashes;
  for (const Citation& citation : expected.citations) {
    const AuditRecord& entry = citation.record;
    logged.emplace(entry.Text("id"), entry.Text("summary"));
    if (entry.Text("dataSha256").empty()) continue;
    const std::pair file = {entry.Text("dataFile"), entry.Number("dataBytes")};
    if (!hashes.contains(file)) hashes[file] = HashOf(output_.get(), file.first, file.second);
    if (hashes[file] != entry.Text("dataSha256")) notebook.changed.insert(entry.seq());
  }
  const auto unlogged = std::ranges::count_if(
      ledger_, [&logged](const auto& line) { return !logged.contains(line); });
  if (unlogged > 0) {
    notebook.notes.push_back(
        {Code(kLedgerFile), Words(absl::StrCat(" has ", Entries(unlogged),
                                               " that the audit log lacks, left out here."))});
  }
  if (!notebook.changed.empty()) {
    notebook.notes.push_back({Words(
        absl::StrCat("The data file has changed for ", Entries(notebook.changed.size()), "."))});
  }
  return notebook;
}

}  // namespace sandy::report

// `sandy evidence`. sandyd gives the id and the time, and writes the audit record.

#include <unistd.h>

#include <filesystem>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <nlohmann/json.hpp>

#include "guest/command/commands.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/sandbox_layout.h"
#include "lib/base/text.h"

namespace sandy::command {
namespace {

// Far above what sandyd records, and below the size at which sandy-runner would drop the request.
constexpr size_t kMaxEvidenceBytes = 128 * kKiB;

absl::StatusOr<std::string> WithinOutput(const std::string& given) {
  std::error_code error;
  const std::string output = guest::Inside(guest::kOutput);
  std::string path =
      std::filesystem::absolute(given, error).lexically_normal().lexically_relative(output);
  if (!path.empty() && path != "." && !absl::StartsWith(path + "/", "../")) return path;
  return absl::InvalidArgumentError(
      absl::StrCat("the data file ", Quote(given), " is not inside the output folder, ", output));
}

absl::StatusOr<guest::Evidence> ParseEvidence(const std::vector<std::string>& words) {
  guest::Evidence evidence;
  for (size_t i = 0; i < words.size(); ++i) {
    std::vector<std::string> option = absl::StrSplit(words[i], absl::MaxSplits('=', 1));
    if (option.size() == 1 && i + 1 < words.size()) option.push_back(words[++i]);
    if (option.size() == 1) return absl::InvalidArgumentError(Quote(option[0]) + " needs a value");
    if (option[0] == "--summary") {
      evidence.set_summary(option[1]);
    } else if (option[0] == "--hypothesis") {
      evidence.add_hypotheses(option[1]);
    } else if (option[0] == "--data-file") {
      ASSIGN_OR_RETURN(*evidence.mutable_data_file(), WithinOutput(option[1]));
    } else {
      return absl::InvalidArgumentError("unknown option " + Quote(option[0]));
    }
  }
  if (evidence.summary().empty()) return absl::InvalidArgumentError("--summary is required");
  if (evidence.ByteSizeLong() <= kMaxEvidenceBytes) return evidence;
  return absl::OutOfRangeError("the entry is too long. Put the data in a file, and name that");
}

absl::StatusOr<UniqueFd> OpenLedger() {
  const std::string path = guest::Inside(guest::kOutput) + "/evidence.jsonl";
  const int fd = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
  if (fd >= 0 || errno != EROFS) return OwnFd(fd, "open " + path);
  return absl::FailedPreconditionError(
      "this run has no output folder. Pass `session` (--session) to give it one");
}

}  // namespace

absl::Status AppendEvidence(const std::vector<std::string>& words) {
  // Open the ledger first, so that if it cannot be opened, the audit log gets no entry either.
  ASSIGN_OR_RETURN(const UniqueFd ledger, OpenLedger());
  guest::FromRunner request;
  ASSIGN_OR_RETURN(*request.mutable_evidence(), ParseEvidence(words));
  ASSIGN_OR_RETURN(const guest::ToRunner answer, AskDaemon(request));
  const guest::Receipt& receipt = answer.receipt();
  if (!receipt.error().empty()) return absl::FailedPreconditionError(receipt.error());

  // The words as they were recorded, with any secrets masked.
  const std::vector<std::string> hypotheses(receipt.hypotheses().begin(),
                                            receipt.hypotheses().end());
  nlohmann::ordered_json entry = {{"id", receipt.id()},
                                  {"timestamp", receipt.timestamp()},
                                  {"hypotheses", hypotheses},
                                  {"summary", receipt.summary()}};
  const std::string data_file = ToValidUtf8(request.evidence().data_file());
  if (!data_file.empty()) entry["dataFile"] = data_file;
  const std::string line = entry.dump() + "\n";
  RETURN_IF_ERROR(WriteAll(ledger.get(), line));
  if (!data_file.empty() && receipt.data_sha256().empty()) {
    RETURN_IF_ERROR(WriteAll(
        STDERR_FILENO, "sandy: " + Quote(data_file) + " does not exist, so it has no hash\n"));
  }
  RETURN_IF_ERROR(
      ReportProgress(absl::StrCat("evidence[", absl::StrJoin(hypotheses, ","), "] ",
                                  data_file.empty() ? "-" : data_file, " — ", receipt.summary())));
  return WriteAll(STDOUT_FILENO, line);
}

}  // namespace sandy::command

#include "sandyd/maintenance/journal.h"

#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdlib>

#include <absl/strings/str_cat.h>
#define SD_JOURNAL_SUPPRESS_LOCATION
#include <systemd/sd-journal.h>

#include "lib/base/log.h"
#include "lib/base/text.h"

namespace sandy {
namespace {

bool SendToJournal(Severity severity, const std::string& message, const LogFields& fields) {
  std::vector<std::string> entry = {"MESSAGE=" + message, "SYSLOG_IDENTIFIER=sandyd",
                                    absl::StrCat("PRIORITY=", static_cast<int>(severity))};
  for (const auto& [name, value] : fields) {
    if (!value.empty()) entry.push_back(absl::StrCat(name, "=", Printable(value)));
  }
  std::vector<iovec> parts;
  parts.reserve(entry.size());
  for (std::string& field : entry) parts.push_back({field.data(), field.size()});
  return sd_journal_sendv(parts.data(), static_cast<int>(parts.size())) >= 0;
}

}  // namespace

void PreferJournal() {
  // The variable is inherited, so it counts only if it names this very stream.
  const char* stream = std::getenv("JOURNAL_STREAM");
  struct stat info = {};
  if (stream == nullptr || fstat(STDERR_FILENO, &info) < 0) return;
  if (stream == absl::StrCat(info.st_dev, ":", info.st_ino)) SetLogSink(SendToJournal);
}

void AnnounceHead(const audit::Head& head, const HostKey& key) {
  const std::string text = absl::StrCat(head.seq, ":", head.hash);
  const absl::StatusOr<std::string> signature = key.SignHead(text);
  LogIfError(signature.status(), "sign the audit log's head");
  const std::string signed_text = signature.ok() ? absl::StrCat(text, ":", *signature) : "";
  LogAs(Severity::kNotice, "audit head " + (signature.ok() ? signed_text : text),
        {{"SANDY_AUDIT_HEAD", text}, {"SANDY_AUDIT_SIGNED_HEAD", signed_text}});
}

}  // namespace sandy

#include "sandyd/maintenance/journal.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include <absl/strings/str_cat.h>

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "sandyd/systemd.h"

namespace sandy {
namespace {

bool SendToJournal(Severity severity, const std::string& message, const LogFields& fields) {
  std::vector<std::pair<std::string, std::string>> entry = {
      {"MESSAGE", message},
      {"SYSLOG_IDENTIFIER", "sandyd"},
      {"PRIORITY", absl::StrCat(static_cast<int>(severity))}};
  for (const auto& [name, value] : fields) {
    if (!value.empty()) entry.emplace_back(name, Printable(value));
  }
  return systemd::SendEntry(entry).ok();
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

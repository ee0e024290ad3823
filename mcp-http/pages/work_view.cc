#include "mcp-http/pages/work_view.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "mcp-http/pages/layout.h"
#include "mcp-http/pages/paths.h"

namespace sandy::front::pages {
namespace {

std::string SizeText(uint64_t bytes) {
  if (bytes < kKiB) return absl::StrCat(bytes, bytes == 1 ? " byte" : " bytes");
  const bool is_small = bytes < kMiB;
  return absl::StrFormat("%.1f %s",
                         static_cast<double>(bytes) / static_cast<double>(is_small ? kKiB : kMiB),
                         is_small ? "KiB" : "MiB");
}

Html DownloadLinks(const std::string& report) {
  return Html::Of(R"(<a href="$0">Download</a><a href="$1">Bundle</a>)",
                  LinkTo(kReportDownloadPath, {{"path", report}}),
                  LinkTo(kBundleDownloadPath, {{"path", report}}));
}

}  // namespace

Html ReportList(const shim::Work& work) {
  Html items;
  for (const shim::Work::Report& report : work.reports()) {
    items += Html::Of(
        R"(<li><div><a href="$0">$1</a><small>$2 &middot; $3 &middot; $4</small></div>)"
        R"(<p class="links">$5</p></li>)",
        LinkTo(kReportPath, {{"path", report.path()}}), BaseName(report.path()),
        report.session().empty() ? "From a gather" : report.session(),
        MinuteOf(report.modified_at_ms()), SizeText(report.bytes()), DownloadLinks(report.path()));
  }
  return Html::Of("<h2>Reports</h2>$0", ListOf(items, "None yet. Ask your agent for a report."));
}

Html SessionList(const shim::Work& work) {
  Html items;
  for (const shim::Work::Session& session : work.sessions()) {
    items += Html::Of(R"(<li><div><a href="$0">$1</a><small>Started $2</small></div></li>)",
                      LinkTo(kSessionPath, {{"name", session.name()}}), session.name(),
                      MinuteOf(session.created_at_ms()));
  }
  return Html::Of("<h2>Sessions</h2>$0",
                  ListOf(items, "None yet. Your agent starts one when it investigates."));
}

Html FileList(const shim::Work::Session& session) {
  Html items;
  for (const shim::Work::File& file : session.files()) {
    items +=
        Html::Of(R"(<li><div><a href="$0">$1</a><small>$2 &middot; $3</small></div></li>)",
                 LinkTo(kFileDownloadPath, {{"session", session.name()}, {"path", file.path()}}),
                 file.path(), MinuteOf(file.modified_at_ms()), SizeText(file.bytes()));
  }
  return Html::Of("<h2>Files</h2>$0$1",
                  session.has_more_files()
                      ? Notice(Html::Of("This session has more files than are listed here."))
                      : Html(),
                  ListOf(items, "This session has no files."));
}

// The report's own head follows in the body, where a browser still takes its title and style.
Html ReportOpening(const std::string& path) {
  return Html::Of(R"(<!doctype html><html lang="en"><meta charset="utf-8">)"
                  R"(<meta name="viewport" content="width=device-width, initial-scale=1">)"
                  "<style>nav{display:flex;gap:1.1rem;margin:-.5rem 0 1.5rem;padding-bottom:.6rem;"
                  "border-bottom:1px solid var(--rule)}nav a{text-decoration:none}"
                  "nav a:first-child{margin-right:auto;font-weight:700;color:inherit}"
                  "@media print{nav{display:none}}</style>"
                  "<nav><a href=\"$0\">Sandy</a>$1</nav>\n",
                  kStartPath, DownloadLinks(path));
}

}  // namespace sandy::front::pages

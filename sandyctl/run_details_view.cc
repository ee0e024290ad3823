#include "sandyctl/run_details_view.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "lib/base/text.h"
#include "sandyctl/format.h"

namespace sandy::ctl {
namespace {

using client::Json;
using client::StringMember;

// What the run or a server wrote is indented, so that it cannot pass for a heading of Sandy's.
std::string KeptText(const Json& owner, const std::string& key, absl::string_view indent) {
  const std::string missing = StringMember(owner, (key + "Missing").c_str());
  if (!missing.empty()) return absl::StrCat(indent, "(not shown: ", Printable(missing), ")\n");
  const std::string text = StringMember(owner, key.c_str());
  if (!absl::StrContains(text, '\0')) return FormatLines(text, indent);
  return absl::StrCat(indent, "(", FormatBytes(text.size()), " that are not text)\n");
}

std::string RunSummary(const Json& details) {
  std::vector<Row> rows;
  for (const auto& [label, key] : {std::pair("run:", "id"),
                                   {"user:", "user"},
                                   {"session:", "session"},
                                   {"started:", "startedAt"},
                                   {"goal:", "goal"},
                                   {"language:", "language"},
                                   {"outcome:", "outcome"},
                                   {"detail:", "detail"},
                                   {"signed by:", "signedBy"}}) {
    if (std::string text = StringMember(details, key); !text.empty()) rows.push_back({label, text});
  }
  if (details.contains("exitCode")) rows.push_back({"exit code:", details["exitCode"].dump()});
  std::vector<std::string> words;
  for (const Json& argument : details.value("args", Json::array())) {
    words.push_back(ShellQuote(argument.get<std::string>()));
  }
  if (!words.empty()) rows.push_back({"arguments:", absl::StrJoin(words, " ")});
  return FormatTable(std::move(rows));
}

std::string RequestHeading(const Json& request) {
  std::string line = absl::StrCat("  [", request["seq"].dump(), "]");
  for (const char* key : {"action", "about", "account", "region", "context", "purpose"}) {
    if (request.contains(key)) absl::StrAppend(&line, "  ", StringMember(request, key));
  }
  absl::StrAppend(&line, "  ->");
  if (request.contains("status")) absl::StrAppend(&line, " ", request["status"].dump());
  for (const char* key : {"outcome", "errorCode", "error", "reason"}) {
    if (request.contains(key)) absl::StrAppend(&line, " ", StringMember(request, key));
  }
  return Printable(line) + "\n";
}

}  // namespace

std::string FormatRunDetails(const Json& details) {
  std::string text = RunSummary(details);
  const auto section = [&text](const std::string& heading, const std::string& body) {
    if (!body.empty()) absl::StrAppend(&text, "\n", Printable(heading), ":\n", body);
  };
  if (!details.contains("code")) section("Code", KeptText(details, "code", "  "));
  for (const Json& file : details.value("code", Json::array())) {
    const std::string path = StringMember(file, "path");
    section(absl::StrCat(path == "code" ? "Code" : "Code of " + path,
                         file["masked"] == true ? " (with secrets masked)" : ""),
            KeptText(file, "content", "  "));
  }
  std::string requests;
  for (const Json& request : details.value("requests", Json::array())) {
    absl::StrAppend(&requests, RequestHeading(request), KeptText(request, "request", "    > "),
                    KeptText(request, "reply", "    < "));
  }
  section("Requests", requests);
  std::string entries;
  for (const Json& entry : details.value("evidence", Json::array())) {
    absl::StrAppend(&entries, "  ",
                    Printable(StringMember(entry, "id") + "  " + StringMember(entry, "summary")),
                    "\n");
  }
  section("Evidence", entries);
  section("Output", KeptText(details, "output", "  ") + KeptText(details, "stdout", "  "));
  section("Error output", KeptText(details, "stderr", "  "));
  section("Returned", KeptText(details, "returnValue", "  "));
  section("Thrown", KeptText(details, "error", "  "));
  return text;
}

}  // namespace sandy::ctl

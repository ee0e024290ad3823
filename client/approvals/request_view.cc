#include "client/approvals/request_view.h"

#include <algorithm>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "client/approvals/readings.h"
#include "lib/base/text.h"

namespace sandy::approvals {
namespace {

void AddReading(absl::string_view heading, const Reading& reading, Page& page, Cautions& cautions) {
  page.AddHeading(heading);
  for (const std::string& line : reading.lines) page.AddQuoted(line);
  cautions.insert(reading.cautions.begin(), reading.cautions.end());
}

// Every way in which a server might read the body. `curl -d` calls even JSON a form.
std::vector<Reading> ReadingsOf(absl::string_view body, bool is_called_form) {
  std::vector<Reading> readings;
  std::optional<Reading> structured = ReadJson(body);
  if (!structured) structured = ReadXml(body);
  if (structured) readings.push_back(*std::move(structured));
  if (is_called_form && body.find_first_of("&=%") != absl::string_view::npos) {
    readings.push_back(ReadParameters(body));
  }
  return readings;
}

void AddBody(absl::string_view name, absl::string_view body, bool is_called_form, Page& page,
             Cautions& cautions) {
  if (body.empty()) return page.AddHeading(absl::StrCat(name, ": none"));
  const std::string heading =
      absl::StrCat(name, ", ", body.size(), body.size() == 1 ? " byte" : " bytes");
  const std::vector<Reading> readings = ReadingsOf(body, is_called_form);
  for (const Reading& reading : readings) {
    AddReading(absl::StrCat(heading, ", decoded as ", reading.format, ":"), reading, page,
               cautions);
  }
  if (std::ranges::any_of(readings, &Reading::is_exact)) return;
  if (absl::StrContains(body, '\0') || ToValidUtf8(body) != body) {
    page.AddHeading(heading + ", binary:");
    page.AddQuoted(Escape(body, cautions));
  } else {
    page.AddHeading(heading + ", exactly as written:");
    page.AddQuotedLines(body, cautions);
  }
  if (readings.empty()) NoteUndecoded(body, cautions);
}

void AddDecodedUrl(absl::string_view request_line, Page& page, Cautions& cautions) {
  const std::pair<absl::string_view, absl::string_view> parts =
      absl::StrSplit(request_line, absl::MaxSplits('?', 1));
  if (const std::string decoded = PercentDecoded(parts.first); decoded != parts.first) {
    page.AddHeading("Path, decoded:");
    page.AddQuoted(Escape(decoded, cautions));
    NoteUndecoded(decoded, cautions);
  }
  if (!parts.second.empty())
    AddReading("Query, decoded:", ReadParameters(parts.second), page, cautions);
}

}  // namespace

void AddRequest(absl::string_view request, Page& page, Cautions& cautions) {
  if (request.empty()) {
    return page.AddHeading("Request: no longer kept, since it can no longer be sent");
  }
  const size_t gap = request.find("\n\n");
  const absl::string_view head = request.substr(0, gap);
  const absl::string_view request_line = head.substr(0, head.find('\n'));
  page.AddHeading("Request:");
  page.AddQuotedLines(head, cautions);
  NoteUndecoded(head.substr(request_line.size()), cautions);
  AddDecodedUrl(request_line, page, cautions);
  if (gap == absl::string_view::npos) return;
  const bool is_called_form =
      absl::StrContains(absl::AsciiStrToLower(head), "application/x-www-form-urlencoded");
  AddBody("Body", request.substr(gap + 2), is_called_form, page, cautions);
}

}  // namespace sandy::approvals

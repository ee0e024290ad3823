#include "client/report/excerpt.h"

#include <algorithm>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>
#include <nlohmann/json.hpp>

#include "client/report/data_files.h"
#include "client/report/series.h"
#include "lib/base/text.h"

namespace sandy::report {
namespace {

using client::Json;

constexpr size_t kExcerptRows = 12;
constexpr size_t kExcerptColumns = 8;
constexpr size_t kExcerptCellBytes = 160;
constexpr size_t kExcerptLines = 30;
constexpr size_t kExcerptBytes = 4 * kKiB;
constexpr size_t kMaxDataDepth = 32;
constexpr size_t kMaxDataMembers = 1000;
constexpr size_t kMaxDataValues = 200'000;

// Whether parsing is cheap. Adding a member to an ordered object takes time in proportion to its
// size.
bool IsModest(View json) {
  std::vector<size_t> members = {0};
  size_t values = 0;
  bool in_string = false;
  for (size_t i = 0; i < json.size(); ++i) {
    const char c = json[i];
    if (c == '"') in_string = !in_string;
    if (c == '\\') ++i;
    if (in_string) continue;
    if (c == '{' || c == '[') members.push_back(0);
    if ((c == '}' || c == ']') && members.size() > 1) members.pop_back();
    if (c == ':') ++members.back();
    if (absl::StrContains(",{[", c)) ++values;
    if (members.size() > kMaxDataDepth || members.back() > kMaxDataMembers) return false;
  }
  return values <= kMaxDataValues;
}

// Null unless it is an object or an array.
Json ParseData(View text) {
  if (text.size() > kDataFileStartBytes || !IsModest(text)) return {};
  Json value = Json::parse(text.begin(), text.end(), nullptr, /*allow_exceptions=*/false);
  return value.is_structured() ? std::move(value) : Json();
}

Json ParseJsonLines(View text) {
  std::string list;
  for (const View line : absl::StrSplit(text, '\n', absl::SkipWhitespace())) {
    absl::StrAppend(&list, list.empty() ? "[" : ",", line);
  }
  return absl::StartsWith(list, "[{") ? ParseData(list + "]") : Json();
}

// Takes one row of CSV from the start of `text`.
std::vector<std::string> ConsumeCsvRow(View& text, char separator) {
  std::vector<std::string> cells(1);
  bool in_quotes = false;
  while (!text.empty() && cells.size() <= kMaxDataMembers) {
    const char c = text[0];
    text.remove_prefix(1);
    if (c == '"' && in_quotes) {
      in_quotes = absl::ConsumePrefix(&text, "\"");
      if (in_quotes) cells.back() += c;
    } else if (c == '"' && cells.back().empty()) {
      in_quotes = true;
    } else if (in_quotes || (c != separator && c != '\n' && c != '\r')) {
      cells.back() += c;
    } else if (c == separator) {
      cells.emplace_back();
    } else if (c == '\n') {
      break;
    }
  }
  return cells;
}

// Null unless each row has as many cells as the first, which names them.
Json ParseCsv(View text, char separator) {
  constexpr size_t kMaxNameBytes = 100;
  text = absl::StripSuffix(text, "\n");
  const std::vector<std::string> names = ConsumeCsvRow(text, separator);
  Json rows = Json::array();
  while (!text.empty()) {
    const std::vector<std::string> cells = ConsumeCsvRow(text, separator);
    if (cells.size() != names.size() || rows.size() * names.size() > kMaxDataValues / 2) return {};
    Json& row = rows.emplace_back(Json::object());
    for (size_t i = 0; i < names.size(); ++i) row[names[i].substr(0, kMaxNameBytes)] = cells[i];
    if (row.size() != names.size()) return {};
  }
  return rows;
}

// Logs Insights gives each row as [{field, value}].
void JoinFields(Json& rows) {
  const auto is_field = [](const Json& one) {
    return one.contains("field") && one["field"].is_string() && one.contains("value");
  };
  const auto is_row = [&](const Json& row) {
    return row.is_array() && row.size() <= kMaxDataMembers &&
           std::all_of(row.begin(), row.end(), is_field);
  };
  if (!rows.is_array() || !std::all_of(rows.begin(), rows.end(), is_row)) return;
  for (Json& row : rows) {
    Json joined = Json::object();
    for (const Json& one : row) joined[one["field"].get<std::string>()] = one["value"];
    joined.erase("@ptr");
    row = std::move(joined);
  }
}

bool IsRows(const Json& value) {
  return value.is_array() && !value.empty() && !value[0].empty() &&
         std::all_of(value.begin(), value.end(), [](const Json& row) { return row.is_object(); });
}

std::string ShortCell(View text) {
  const View shown = Utf8Prefix(text, kExcerptCellBytes);
  return absl::StrCat(shown, shown.size() < text.size() ? "…" : "");
}

std::string CellOf(const Json& value) {
  return ShortCell(value.is_string() ? value.get<std::string>() : client::DumpJson(value));
}

void AddRows(const Json& rows, const Line& where, Exhibit& exhibit) {
  const size_t shown = std::min(rows.size(), kExcerptRows);
  std::vector<std::string> names;
  for (size_t i = 0; i < shown; ++i) {
    for (const auto& [name, value] : rows[i].items()) {
      if (std::ranges::find(names, name) == names.end()) names.push_back(name);
    }
  }
  Line caption = {Words(shown < rows.size() ? absl::StrCat("The first ", shown, " of ") : ""),
                  Words(Counted(rows.size(), "row"))};
  Append(caption, where);
  if (names.size() > kExcerptColumns) {
    caption.push_back(
        Words(absl::StrCat(", in ", kExcerptColumns, " of ", names.size(), " columns")));
    names.resize(kExcerptColumns);
  }
  caption.push_back(Words(":"));
  Table table = {.rows = std::vector<std::vector<std::string>>(shown)};
  for (const std::string& name : names) {
    table.columns.push_back(ShortCell(name));
    for (size_t i = 0; i < shown; ++i) {
      table.rows[i].push_back(rows[i].contains(name) ? CellOf(rows[i][name]) : "");
    }
  }
  exhibit.insert(exhibit.end(), {caption, table});
}

// The first member that holds rows, and then the others in brief.
void AddRowsOfMember(const Json& object, Exhibit& exhibit) {
  const auto rows = std::find_if(object.begin(), object.end(), IsRows);
  if (rows == object.end()) return;
  AddRows(*rows, {Words(" in "), Code(ShortCell(rows.key()))}, exhibit);
  Bullets others;
  for (const auto& [name, value] : object.items()) {
    if (name == rows.key() || others.items.size() == kExcerptRows) continue;
    others.items.push_back({Code(ShortCell(name)), Words(": "), Text(CellOf(value))});
  }
  if (const size_t rest = object.size() - 1 - others.items.size(); rest > 0) {
    others.items.push_back({Words("and " + Counted(rest, "more member"))});
  }
  if (!others.items.empty()) exhibit.emplace_back(others);
}

void AddChart(std::vector<Series> series, Exhibit& exhibit) {
  if (series.size() > Chart::kMaxSeries) {
    exhibit.emplace_back(Line{Words(absl::StrCat("The ", Chart::kMaxSeries, " of ", series.size(),
                                                 " series that reach highest:"))});
    std::vector<std::pair<double, size_t>> peaks;
    peaks.reserve(series.size());
    for (const Series& one : series) {
      peaks.emplace_back(-std::ranges::max(one.points, {}, &Series::Point::value).value,
                         peaks.size());
    }
    std::ranges::sort(peaks);
    std::vector<Series> highest;
    while (highest.size() < Chart::kMaxSeries)
      highest.push_back(series[peaks[highest.size()].second]);
    series = std::move(highest);
  }
  for (Series& one : series) one.label = ShortCell(one.label);
  exhibit.emplace_back(Chart{std::move(series)});
}

Exhibit ExcerptOfData(Json& data) {
  Exhibit exhibit;
  JoinFields(data.contains("results") ? data["results"] : data);
  if (std::vector<Series> series = FindSeries(data); !series.empty()) {
    AddChart(std::move(series), exhibit);
    // Rows with nothing nested in them may say more than the chart does.
    const auto is_nested = [](const Json& value) { return value.is_structured(); };
    if (!IsRows(data) || std::any_of(data[0].begin(), data[0].end(), is_nested)) return exhibit;
  }
  if (IsRows(data)) AddRows(data, {}, exhibit);
  if (data.is_object()) AddRowsOfMember(data, exhibit);
  return exhibit;
}

Json ParseFile(View path, View text) {
  if (absl::EndsWithIgnoreCase(path, ".csv")) return ParseCsv(text, ',');
  if (absl::EndsWithIgnoreCase(path, ".tsv")) return ParseCsv(text, '\t');
  Json whole = ParseData(text);
  return whole.is_null() ? ParseJsonLines(text) : std::move(whole);
}

}  // namespace

void AddClipped(View bytes, size_t max_lines, size_t max_bytes, Exhibit& exhibit) {
  const std::string text = Displayable(Utf8Prefix(bytes, 2 * max_bytes));
  View shown = Utf8Prefix(text, max_bytes);
  size_t end = 0;
  for (size_t line = 0; line < max_lines && end != View::npos; ++line)
    end = shown.find('\n', end + 1);
  shown = shown.substr(0, end);
  if (text.empty()) {
    exhibit.emplace_back(Line{Words("It is blank.")});
  } else {
    exhibit.emplace_back(Verbatim{Displayable(shown)});
  }
  if (shown.size() < text.size() || bytes.size() > 2 * max_bytes) {
    exhibit.emplace_back(Line{Strong("Cut short."), Words(" This is only its start.")});
  }
}

Exhibit ExcerptOfJson(View text) {
  Json data = ParseData(text);
  return ExcerptOfData(data);
}

Exhibit ExcerptOfFile(View path, View start, int64_t bytes) {
  if (absl::StrContains(start, '\0')) return {Line{Words("It is not text.")}};
  Json data;
  if (std::cmp_equal(start.size(), bytes))
    data = ParseFile(path, absl::StripPrefix(start, "\xEF\xBB\xBF"));
  Exhibit exhibit = ExcerptOfData(data);
  if (!exhibit.empty()) return exhibit;
  const std::string indented =
      data.empty() ? "" : data.dump(2, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
  AddClipped(data.empty() ? start : indented, kExcerptLines, kExcerptBytes, exhibit);
  return exhibit;
}

}  // namespace sandy::report

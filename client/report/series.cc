#include "client/report/series.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_cat.h>
#include <absl/time/time.h>
#include <nlohmann/json.hpp>

namespace sandy::report {
namespace {

using client::Json;

constexpr auto kTimeColumns = std::to_array<View>(
    {"@timestamp", "date", "datetime", "day", "hour", "minute", "t", "time", "timestamp", "ts"});

std::optional<double> NumberIn(const Json& value) {
  double number = 0;
  if (value.is_number()) {
    number = value.get<double>();
  } else if (!value.is_string() || !absl::SimpleAtod(value.get<std::string>(), &number)) {
    return std::nullopt;
  }
  return std::abs(number) < 1e30 ? std::optional(number) : std::nullopt;  // Not NaN, either.
}

// In milliseconds. A number counts seconds or milliseconds, and must fall between 2001 and 2286.
std::optional<int64_t> TimeIn(const Json& value) {
  if (const std::optional<double> number = NumberIn(value)) {
    if (*number >= 1e9 && *number < 1e10) return std::llround(*number * 1000);
    if (*number >= 1e12 && *number < 1e13) return std::llround(*number);
    return std::nullopt;
  }
  if (!value.is_string()) return std::nullopt;
  std::string text = value.get<std::string>();
  std::ranges::replace(text, ' ', 'T');
  for (const char* format : {"%Y-%m-%dT%H:%M:%E*S%Ez", "%Y-%m-%dT%H:%M:%E*S", "%Y-%m-%dT%H:%M%Ez",
                             "%Y-%m-%dT%H:%M", "%Y-%m-%d"}) {
    absl::Time time;
    if (!absl::ParseTime(format, text, &time, nullptr)) continue;
    const int64_t ms = absl::ToUnixMillis(time);
    if (ms >= 0 && ms < 10'000'000'000'000) return ms;
  }
  return std::nullopt;
}

void AddPoint(const Json& time, const Json& value, Series& series) {
  const std::optional<double> number = NumberIn(value);
  const std::optional<int64_t> ms = number ? TimeIn(time) : std::nullopt;
  if (ms) series.points.push_back({*ms, *number});
}

// Sorts the points. False if there are too few to draw, or two have one time.
bool PutInOrder(Series& series) {
  std::ranges::sort(series.points, {}, &Series::Point::ms);
  return series.points.size() >= 2 &&
         std::ranges::adjacent_find(series.points, {}, &Series::Point::ms) == series.points.end();
}

// What an object calls the series inside it, if anything.
std::string LabelIn(const Json& object) {
  std::string label;
  if (const auto metric = object.find("metric"); metric != object.end() && metric->is_object()) {
    // The prometheus-query package moves the labels one level down.
    const Json& labels = metric->contains("labels") ? metric->at("labels") : *metric;
    for (const auto& [name, value] : labels.items()) {
      if (!value.is_string()) continue;
      absl::StrAppend(&label, label.empty() ? "" : ", ", name == "__name__" ? "" : name + "=",
                      value.get<std::string>());
    }
  }
  for (const char* key : {"Label", "label", "metric", "name", "Id"}) {
    if (label.empty()) label = client::StringMember(object, key);
  }
  return label;
}

std::string TimeColumnOf(const Json& row) {
  for (const auto& [name, value] : row.items()) {
    const std::string lower = absl::AsciiStrToLower(name);
    const bool is_known = std::ranges::find(kTimeColumns, lower) != kTimeColumns.end();
    if ((is_known || absl::StartsWith(lower, "bin(")) && TimeIn(value)) return name;
  }
  return "";
}

// A series for each column of numbers. With `split`, one for each value of the other columns too.
// Empty unless all of them can be drawn.
std::vector<Series> SeriesOfRows(const Json& rows, const std::string& time,
                                 const std::string& label, bool split) {
  std::vector<Series> all;
  std::map<std::string, size_t> indexes;
  for (const Json& row : rows) {
    if (!row.contains(time)) return {};
    std::string prefix = label.empty() ? "" : label + " ";
    for (const auto& [name, value] : row.items()) {
      if (split && name != time && value.is_string() && !NumberIn(value)) {
        absl::StrAppend(&prefix, value.get<std::string>().substr(0, 100), " ");
      }
    }
    prefix.resize(std::min<size_t>(prefix.size(), 200));
    for (const auto& [name, value] : row.items()) {
      if (name == time || !NumberIn(value)) continue;
      const auto [found, is_new] = indexes.try_emplace(prefix + name, all.size());
      if (is_new) all.push_back({found->first});
      AddPoint(row[time], value, all[found->second]);
    }
  }
  return std::ranges::all_of(all, PutInOrder) ? all : std::vector<Series>();
}

std::vector<Series> SeriesOfList(const Json& list, const std::string& label) {
  if (list.size() < 2) return {};
  if (list[0].is_object()) {
    const std::string time = TimeColumnOf(list[0]);
    if (time.empty()) return {};
    const std::vector<Series> whole = SeriesOfRows(list, time, label, /*split=*/false);
    return whole.empty() ? SeriesOfRows(list, time, label, /*split=*/true) : whole;
  }
  Series series = {label.empty() ? "value" : label};
  for (const Json& pair : list) {
    if (!pair.is_array() || pair.size() != 2) return {};
    AddPoint(pair[0], pair[1], series);
  }
  return PutInOrder(series) ? std::vector{series} : std::vector<Series>();
}

std::vector<Series> SeriesOfMetricData(const Json& result, const std::string& label) {
  if (!result.contains("Timestamps") || !result.contains("Values")) return {};
  const Json& times = result["Timestamps"];
  const Json& values = result["Values"];
  if (!times.is_array() || !values.is_array() || times.size() != values.size()) return {};
  Series series = {label.empty() ? "value" : label};
  for (size_t i = 0; i < times.size(); ++i) AddPoint(times[i], values[i], series);
  return PutInOrder(series) ? std::vector{series} : std::vector<Series>();
}

// NOLINTNEXTLINE(misc-no-recursion): the caller's parser bounds the depth.
void CollectSeries(const Json& data, const std::string& label, std::vector<Series>& all) {
  if (!data.is_structured()) return;
  const std::string own = data.is_object() ? LabelIn(data).substr(0, 200) : "";
  const std::vector<Series> found = data.is_array()
                                        ? SeriesOfList(data, label)
                                        : SeriesOfMetricData(data, own.empty() ? label : own);
  all.insert(all.end(), found.begin(), found.end());
  if (!found.empty()) return;
  for (const auto& [name, member] : data.items()) {
    const std::string outer = data.is_array() ? label : name.substr(0, 200);
    CollectSeries(member, own.empty() ? outer : own, all);
  }
}

}  // namespace

std::vector<Series> FindSeries(const Json& data) {
  std::vector<Series> all;
  CollectSeries(data, "", all);
  return all;
}

}  // namespace sandy::report

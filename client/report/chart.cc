// Draws time series. Coordinates are rounded before anything is added to them, so that a fused
// multiply-add cannot make two machines draw differently.
#include <algorithm>
#include <cmath>

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/time/time.h>

#include "client/report/exhibit.h"

namespace sandy::report {
namespace {

using Point = Series::Point;

constexpr int64_t kPlotLeft = 84;
constexpr int64_t kPlotWidth = 624;
constexpr int64_t kPlotBottom = 204;
constexpr int64_t kPlotHeight = 188;
constexpr int kGridSteps = 4;

std::string ShortNumber(double value) {
  for (const auto& [unit, suffix] : {std::pair{1e12, "T"}, {1e9, "G"}, {1e6, "M"}, {1e3, "k"}}) {
    if (std::abs(value) >= unit) return absl::StrFormat("%.3g%s", value / unit, suffix);
  }
  return absl::StrFormat("%.3g", value);
}

std::string ExactNumber(double value) {
  const bool is_large = std::abs(value) >= 1e5 && std::abs(value) < 1e15;
  return is_large ? absl::StrFormat("%.0f", value) : absl::StrFormat("%.6g", value);
}

std::string TimeLabel(int64_t ms) {
  return absl::FormatTime("%Y-%m-%d %H:%M:%S", absl::FromUnixMillis(ms), absl::UTCTimeZone());
}

// Short enough that three fit under the chart on a phone.
std::string AxisLabel(int64_t ms, absl::Duration span) {
  const char* format = "%m-%d %H:%M";
  if (span < absl::Minutes(10)) format = "%H:%M:%S";
  if (span > absl::Hours(30 * 24)) format = "%Y-%m-%d";
  return absl::FormatTime(format, absl::FromUnixMillis(ms), absl::UTCTimeZone());
}

// The smallest round number that is at least `size`, and that the grid divides evenly.
double RoundUp(double size) {
  if (size <= 0) return 0;
  double unit = 1;
  while (unit >= size && unit > 1e-12) unit /= 10;
  while (unit * 10 < size) unit *= 10;
  for (const double step : {1.2, 1.6, 2.0, 3.0, 4.0, 6.0, 8.0}) {
    if (unit * step >= size) return unit * step;
  }
  return unit * 10;
}

struct Axes {
  explicit Axes(const Chart& chart) {
    for (const Series& series : chart.series) {
      first = std::min(first, series.points.front().ms);
      last = std::max(last, series.points.back().ms);
      const auto [least, most] = std::ranges::minmax(series.points, {}, &Point::value);
      low = std::min(low, -RoundUp(-least.value));
      high = std::max(high, RoundUp(most.value));
    }
    if (high == low) high = 1;
  }

  int64_t X(int64_t ms) const {
    return kPlotLeft + (ms - first) * kPlotWidth / std::max<int64_t>(last - first, 1);
  }
  int64_t Y(double value) const {
    return kPlotBottom - std::lround((value - low) / (high - low) * kPlotHeight);
  }

  int64_t first = INT64_MAX;
  int64_t last = 0;
  double low = 0;
  double high = 0;
};

// Of the points that share a column, this keeps the lowest and the highest, so no spike is lost.
std::string Coordinates(const Series& series, const Axes& axes) {
  std::string out;
  for (auto start = series.points.begin(); start != series.points.end();) {
    const int64_t x = axes.X(start->ms);
    const auto end = std::find_if(start, series.points.end(),
                                  [&](const Point& point) { return axes.X(point.ms) != x; });
    const auto [least, most] = std::ranges::minmax_element(start, end, {}, &Point::value);
    absl::StrAppend(&out, out.empty() ? "" : " ", x, ",", axes.Y(std::min(least, most)->value));
    if (least != most) absl::StrAppend(&out, " ", x, ",", axes.Y(std::max(least, most)->value));
    start = end;
  }
  return out;
}

std::string SvgText(int64_t x, int64_t y, View anchor, View text) {
  return absl::StrCat(R"(<text x=")", x, R"(" y=")", y, R"(" text-anchor=")", anchor, "\">", text,
                      "</text>");
}

std::string SvgLine(View style, View coordinates) {
  return absl::StrCat(R"(<polyline class=")", style, R"(" points=")", coordinates,
                      R"("></polyline>)");
}

}  // namespace

Table LegendOf(const Chart& chart) {
  Table legend = {{"Series", "Points", "Lowest", "Highest", "Highest at (UTC)", "Last"}};
  for (const auto& [label, points] : chart.series) {
    const Point most = std::ranges::max(points, {}, &Point::value);
    legend.rows.push_back({label, absl::StrCat(points.size()),
                           ExactNumber(std::ranges::min(points, {}, &Point::value).value),
                           ExactNumber(most.value), TimeLabel(most.ms),
                           ExactNumber(points.back().value)});
  }
  return legend;
}

std::string ToSvg(const Chart& chart) {
  constexpr int64_t kRight = kPlotLeft + kPlotWidth;
  constexpr int64_t kLabels = kPlotBottom + 28;
  const Axes axes(chart);
  std::string out = R"(<svg viewBox="0 0 720 240" role="img" aria-label="Values over time">)";
  for (int step = 0; step <= kGridSteps; ++step) {
    const double value = std::fma(axes.high - axes.low, 1.0 * step / kGridSteps, axes.low);
    const int64_t y = kPlotBottom - kPlotHeight * step / kGridSteps;
    absl::StrAppend(&out, SvgLine("grid", absl::StrCat(kPlotLeft, ",", y, " ", kRight, ",", y)),
                    SvgText(kPlotLeft - 8, y + 5, "end", ShortNumber(value)));
  }
  const absl::Duration span = absl::Milliseconds(axes.last - axes.first);
  absl::StrAppend(&out, SvgText(kPlotLeft, kLabels, "start", AxisLabel(axes.first, span)),
                  SvgText(kPlotLeft + kPlotWidth / 2, kLabels, "middle",
                          AxisLabel((axes.first + axes.last) / 2, span)),
                  SvgText(kRight, kLabels, "end", AxisLabel(axes.last, span) + " UTC"));
  for (size_t i = 0; i < chart.series.size(); ++i) {
    out += SvgLine(absl::StrCat("s", i + 1), Coordinates(chart.series[i], axes));
  }
  return out + "</svg>";
}

}  // namespace sandy::report

// What a report shows beside a finding or a change: code, calls, a request or data.
#pragma once

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "client/report/line.h"

namespace sandy::report {

// Untrusted lines, with no control character but newline and tab.
struct Verbatim {
  std::string text;
};

struct Bullets {
  std::vector<Line> items;
};

// Each cell may hold any bytes.
struct Table {
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows;
};

struct Series {
  struct Point {
    int64_t ms;
    double value;
  };
  std::string label;
  std::vector<Point> points;  // Two or more, in order of time.
};

struct Chart {
  static constexpr size_t kMaxSeries = 6;  // The style sheet has a color for each.
  std::vector<Series> series;
};

using Exhibit = std::vector<std::variant<Line, Verbatim, Bullets, Table, Chart>>;

// Adds the start of `bytes`, and says how much is left out.
void AddClipped(View bytes, size_t max_lines, size_t max_bytes, Exhibit& exhibit);

// One row for each series, with its range.
Table LegendOf(const Chart& chart);
std::string ToSvg(const Chart& chart);

}  // namespace sandy::report

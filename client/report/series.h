#pragma once

#include <vector>

#include "client/common/json.h"
#include "client/report/exhibit.h"

namespace sandy::report {

// The time series in `data`, at any depth. It knows Prometheus's `values`, CloudWatch's
// `Timestamps` and `Values`, pairs of a time and a number, and rows with a column such as
// `timestamp`.
std::vector<Series> FindSeries(const client::Json& data);

}  // namespace sandy::report

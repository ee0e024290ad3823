// Shows a little of some data, in the form that suits it.
#pragma once

#include <cstdint>

#include "client/report/exhibit.h"

namespace sandy::report {

// A chart if `text` is JSON with time series, and a table if it has rows. Otherwise empty.
Exhibit ExcerptOfJson(View text);

// The same for a file, which may also be JSON lines, CSV or TSV. Other text is shown as it is.
// `start` is the file's first bytes, of `bytes` in all.
Exhibit ExcerptOfFile(View path, View start, int64_t bytes);

}  // namespace sandy::report

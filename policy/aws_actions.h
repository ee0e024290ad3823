// Sandy's corrections to the image's access table.
#pragma once

#include <absl/strings/string_view.h>

#include "policy/aws_access.h"

namespace sandy::policy {

// What "service:Operation" does: the table's level, unless a correction names it.
AwsLevel CorrectedLevel(const AwsAccessTable& table, absl::string_view action);

// Whether it stops a query. That counts as a read only for the user who started the query.
bool StopsQuery(absl::string_view action);

}  // namespace sandy::policy

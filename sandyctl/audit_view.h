// Audit records as people read them.
#pragma once

#include <string>

#include "client/common/json.h"
#include "sandyctl/format.h"

namespace sandy::ctl {

// A damaged line is shown, and not skipped: it is what an investigator most needs to see.
client::Json ParseRecord(const std::string& line);

Row AuditColumns();
Row ToRow(client::Json record);

}  // namespace sandy::ctl

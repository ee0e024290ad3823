#pragma once

#include "sandyd/audit/record.h"

namespace sandy {

// If stderr leads to the journal, the log goes there directly from now on, with its priorities and
// fields. Call before any thread starts.
void PreferJournal();

// Logs the audit log's head, so that a copy exists outside the state folder.
void AnnounceHead(const audit::Head& head);

}  // namespace sandy

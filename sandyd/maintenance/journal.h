#pragma once

#include "sandyd/audit/record.h"

namespace sandy {

// If stderr leads to the journal, the log goes there directly from now on, with its priorities and
// fields. Call before any thread starts.
void PreferJournal();

// Puts a copy of the audit log's head out of the state folder's reach.
void AnnounceHead(const audit::Head& head);

}  // namespace sandy

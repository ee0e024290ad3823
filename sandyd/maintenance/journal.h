#pragma once

#include "sandyd/audit/record.h"
#include "sandyd/evidence/host_key.h"

namespace sandy {

// If stderr leads to the journal, the log goes there directly from now on, with its priorities and
// fields. Call before any thread starts.
void PreferJournal();

// Logs the audit log's head and its signature, so that a copy exists outside the state folder.
void AnnounceHead(const audit::Head& head, const HostKey& key);

}  // namespace sandy

// A person's reports and files. Their own jailed shim reads them, so the front opens no file, and
// no path can lead to another person's. Call these only on the person's home host.
#pragma once

#include "client/rpc/daemon.h"
#include "mcp-http/pages/html.h"
#include "mcp-http/pages/person.h"

namespace sandy::front::pages {

absl::StatusOr<Html> ReportsAndSessions(const client::Daemon& daemon,
                                        const SignedInRequest& context);

// Each sends the response. On failure, that may have begun.
absl::Status ShowSession(const client::Daemon& daemon, const SignedInRequest& context);
absl::Status ShowReport(const client::Daemon& daemon, const SignedInRequest& context);
absl::Status DownloadReport(const client::Daemon& daemon, const SignedInRequest& context);
absl::Status DownloadBundle(const client::Daemon& daemon, const SignedInRequest& context);
absl::Status DownloadFile(const client::Daemon& daemon, const SignedInRequest& context);

}  // namespace sandy::front::pages

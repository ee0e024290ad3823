// A person's reports, sessions and files, as HTML.
#pragma once

#include <string>

#include "mcp-http/pages/html.h"
#include "sandy/internal/shim.pb.h"

namespace sandy::front::pages {

Html ReportList(const shim::Work& work);
Html SessionList(const shim::Work& work);
Html FileList(const shim::Work::Session& session);

// The start of the document that shows a report, with links to its downloads.
Html ReportOpening(const std::string& path);

}  // namespace sandy::front::pages

// Where each page is. docs/pages.md describes them.
#pragma once

#include <string>

#include "client/oauth/url.h"

namespace sandy::front::pages {

inline constexpr const char* kStartPath = "/";
inline constexpr const char* kSessionPath = "/session";
inline constexpr const char* kReportPath = "/report";
inline constexpr const char* kReportDownloadPath = "/download/report";
inline constexpr const char* kBundleDownloadPath = "/download/bundle";
inline constexpr const char* kFileDownloadPath = "/download/file";
inline constexpr const char* kApprovalsPath = "/approvals";
inline constexpr const char* kApprovalPrefix = "/approvals/";  // An id follows.

inline constexpr const char* kSignedInPath = "/signed-in";
inline constexpr const char* kSignOutPath = "/sign-out";
inline constexpr const char* kSignedOutPath = "/signed-out";

inline constexpr const char* kKeysPath = "/keys";

// What one host asks of another. Each answers only for itself.
inline constexpr const char* kHostApprovalsPath = "/cluster/approvals";
inline constexpr const char* kHostKeysPath = "/cluster/keys";

inline std::string LinkTo(const std::string& path, const oauth::Form& query) {
  return path + "?" + oauth::EncodeForm(query);
}

}  // namespace sandy::front::pages

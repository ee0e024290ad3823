#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <absl/strings/string_view.h>

namespace sandy::audit {

// Takes a copy of each record about one subject, in order. It is called with the log's lock held.
class RecordSink {
 public:
  virtual ~RecordSink() = default;
  virtual void AddRecord(absl::string_view line) = 0;
};

// Whom and what a record is about. Empty fields are left out.
struct Subject {
  uid_t uid;
  std::string user;
  std::string session;
  std::string run;
  std::string script_sha256;
  std::shared_ptr<RecordSink> sink;  // May be null.
};

// A record's `data`, in order. Empty strings are left out.
using Value = std::variant<std::string, int64_t, std::vector<std::string>>;
using Fields = std::vector<std::pair<const char*, Value>>;

// The subject of records about the daemon's own actions.
inline Subject DaemonSubject() { return {0, "root"}; }

// The type of the record that accounts for a removed file.
inline constexpr const char* kExpiryType = "audit_expire";
// The type of the record that reports a break in the chain.
inline constexpr const char* kBreakType = "audit_break";

// The end of a chain.
struct Head {
  uint64_t seq = 0;
  std::string hash = std::string(64, '0');
};

}  // namespace sandy::audit

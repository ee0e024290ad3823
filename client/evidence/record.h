#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "lib/base/status.h"

namespace sandy::evidence {

// One line of the audit log, as docs/audit.md specifies it. Copies share their content.
class AuditRecord {
 public:
  // The only way to get one. DATA_LOSS unless the line is a record that matches its own hash.
  static absl::StatusOr<AuditRecord> Parse(const std::string& line);

  uint64_t seq() const;
  uint32_t uid() const;
  const std::string& at() const;
  const std::string& type() const;
  const std::string& user() const;
  const std::string& session() const;
  const std::string& run() const;
  const std::string& script_sha256() const;

  // Members of `data`. One that is absent, or of another type, is empty or zero.
  std::string Text(absl::string_view key) const;
  int64_t Number(absl::string_view key) const;
  std::vector<std::string> List(absl::string_view key) const;

 private:
  struct Content;
  explicit AuditRecord(std::shared_ptr<const Content> content) : content_(std::move(content)) {}

  std::shared_ptr<const Content> content_;
};

}  // namespace sandy::evidence

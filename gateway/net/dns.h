// The packets of the DNS stub. Nothing here, or anywhere, forwards a sandbox's query.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include <absl/strings/string_view.h>

namespace sandy::gateway {

class DnsQuery {
 public:
  // Nothing unless `packet` is a standard query with one uncompressed question.
  static std::optional<DnsQuery> Parse(absl::string_view packet);

  // In lower case, without the final dot. It may hold any byte.
  const std::string& name() const { return name_; }

  // `address` for an A question, and no record for any other.
  std::string AddressAnswer(uint32_t address) const;
  std::string NoSuchNameAnswer() const;

 private:
  DnsQuery() = default;
  std::string Answer(char code, absl::string_view record) const;

  std::string header_;
  std::string question_;
  std::string name_;
};

}  // namespace sandy::gateway

// Which parameters are only data: values that AWS stores, or searches for in the caller's own
// account. An account or a bucket in one of them is never contacted. Any parameter not listed here
// is assumed to make AWS contact the account or bucket that it names.
#pragma once

#include <span>
#include <string>

#include <absl/strings/string_view.h>

namespace sandy::gateway {

class DataParameters {
 public:
  // `action` is "service:Operation".
  explicit DataParameters(absl::string_view action);

  // These take names as FieldName gives them.
  bool IsData(std::span<const std::string> path) const;
  // Whether a parameter that holds an account's number only chooses among the caller's records.
  bool IsAccountFilter(absl::string_view name) const;

 private:
  bool IsDataName(const std::string& name) const;

  std::string action_;
  bool is_read_;
  bool all_data_;
};

}  // namespace sandy::gateway

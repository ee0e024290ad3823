#include "gateway/aws/queries.h"

#include <algorithm>
#include <array>

#include "gateway/aws/parameters.h"
#include "gateway/limits.h"
#include "lib/base/text.h"

namespace sandy::gateway {
namespace {

struct QueryApi {
  absl::string_view start;
  absl::string_view stop;
  absl::string_view id;  // Its name in both, as FieldName gives it.
};

// policy/aws_actions.cc lists the same operations that stop a query.
constexpr auto kQueryApis = std::to_array<QueryApi>({
    {"athena:StartQueryExecution", "athena:StopQueryExecution", "queryexecutionid"},
    {"cloudtrail:StartQuery", "cloudtrail:CancelQuery", "queryid"},
    {"logs:StartQuery", "logs:StopQuery", "queryid"},
    {"xray:StartTraceRetrieval", "xray:CancelTraceRetrieval", "retrievaltoken"},
});

// Collects the value of a field that must appear exactly once. With duplicates, there is no telling
// which one AWS uses.
class OnlyValue {
 public:
  explicit OnlyValue(absl::string_view name) : name_(name) {}

  FieldVisitor Visitor() {
    return [this](const Field& field) {
      if (field.is_key || field.name() != name_) return;
      ++count_;
      value_ = std::string(field.value);
    };
  }

  // sandyd compares ids exactly, so drop one that would be truncated or altered on its way there.
  std::string After(const absl::Status& read) const {
    const bool fits = value_.size() <= kMaxIntentStringBytes && ToValidUtf8(value_) == value_;
    return read.ok() && count_ == 1 && fits ? value_ : "";
  }

 private:
  absl::string_view name_;
  size_t count_ = 0;
  std::string value_;
};

}  // namespace

bool StartsQuery(absl::string_view action) {
  return std::ranges::count(kQueryApis, action, &QueryApi::start) > 0;
}

std::string StartedQuery(Protocol protocol, absl::string_view action, absl::string_view reply) {
  const auto* api = std::ranges::find(kQueryApis, action, &QueryApi::start);
  if (api == kQueryApis.end()) return "";
  OnlyValue id(api->id);
  return id.After(protocol == Protocol::kCbor ? ReadCbor(reply, id.Visitor())
                                              : ReadJson(reply, id.Visitor()));
}

std::string StoppedQuery(Protocol protocol, absl::string_view action, const Request& request) {
  const auto* api = std::ranges::find(kQueryApis, action, &QueryApi::stop);
  if (api == kQueryApis.end()) return "";
  OnlyValue id(api->id);
  return id.After(ReadParameters(protocol, action, request, id.Visitor()));
}

}  // namespace sandy::gateway

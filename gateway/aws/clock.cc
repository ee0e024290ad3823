#include "gateway/aws/clock.h"

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

#include "lib/base/aws_hosts.h"

namespace sandy::gateway {
namespace {

// AWS allows five minutes. A Date has whole seconds, and takes a while to arrive.
constexpr absl::Duration kTolerance = absl::Minutes(1);

}  // namespace

absl::Duration AwsClock::Offset(HostTime host) const {
  const absl::Duration set_by =
      (host.wall - learnt_at_.wall) - absl::FromChrono(host.steady - learnt_at_.steady);
  return absl::AbsDuration(set_by) > kTolerance ? absl::ZeroDuration() : offset_;
}

void AwsClock::Learn(const Headers& reply, absl::Time signed_at, HostTime host) {
  const absl::string_view text = reply.Get("date");
  absl::Time date;
  // A reply with an Age comes from a cache. ParseTime would also take "infinite-future".
  if (reply.Has("age") || !absl::EndsWith(text, " GMT") ||
      !absl::ParseTime("%a, %d %b %Y %H:%M:%S GMT", text, &date, nullptr)) {
    return;
  }
  // A slow reply's Date can be any time between the request and now without indicating skew.
  if (date >= signed_at - kTolerance && date <= Now(host) + kTolerance) return;
  const absl::Duration offset = date - host.wall;
  offset_ = absl::AbsDuration(offset) > kTolerance ? offset : absl::ZeroDuration();
  learnt_at_ = host;
}

bool IsManagedPrometheus(absl::string_view host, absl::string_view region) {
  for (const absl::string_view service : {"aps-workspaces", "aps-workspaces-fips"}) {
    const std::string regional = absl::StrCat(service, ".", region);
    if (host == AwsHost(service, region) || host == regional + ".api.aws" ||
        absl::EndsWith(host, absl::StrCat(".", regional, ".vpce.amazonaws.com"))) {
      return true;
    }
  }
  return false;
}

}  // namespace sandy::gateway

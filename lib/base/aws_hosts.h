#pragma once

#include <string>

#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>

namespace sandy {

// The usual endpoint of a service in a region: "sts.eu-west-1.amazonaws.com".
inline std::string AwsHost(absl::string_view service, absl::string_view region) {
  absl::string_view domain = "amazonaws.com";
  if (absl::StartsWith(region, "cn-")) domain = "amazonaws.com.cn";
  if (absl::StartsWith(region, "eusc-")) domain = "amazonaws.eu";
  return absl::StrCat(service, ".", region, ".", domain);
}

}  // namespace sandy

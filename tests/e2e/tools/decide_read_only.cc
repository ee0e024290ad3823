// decide-read-only ACCESS_TABLE
//
// Reads lines of "service:Operation". For each it prints "allowed", or why READ_ONLY refuses it.
#include <iostream>
#include <string>
#include <utility>

#include <absl/strings/str_split.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "policy/aws.h"

namespace sandy::policy {
namespace {

absl::Status DecideAll(const std::string& table_path) {
  ASSIGN_OR_RETURN(const std::string text, ReadFile(table_path, 64 * kMiB));
  ASSIGN_OR_RETURN(const AwsAccessTable table, AwsAccessTable::Parse(text));
  v1::Grant grant;
  grant.mutable_aws()->set_access(v1::READ_ONLY);
  for (std::string line; std::getline(std::cin, line);) {
    const std::pair<std::string, std::string> action = absl::StrSplit(line, ':');
    const Decision decision = DecideAws(grant, table, action.first, action.second, "");
    std::cout << (decision.allowed ? "allowed" : decision.reason) << "\n";
  }
  return absl::OkStatus();
}

}  // namespace
}  // namespace sandy::policy

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const absl::Status status = sandy::policy::DecideAll(argv[1]);
  std::cerr << status.message();
  return status.ok() ? 0 : 1;
}

#include <algorithm>
#include <array>

#include "client/common/process.h"
#include "client/credentials/background_renewer.h"
#include "sandyctl/commands.h"
#include "sandyctl/print.h"

namespace sandy::ctl {
namespace {

struct Declaration {
  absl::string_view command;  // The first one that `add` adds.
  void (*add)(Command& root);
};

// In the order of `sandyctl --help`.
constexpr auto kDeclarations = std::to_array<Declaration>({
    {"run", AddRunCommand},      {"sh", AddShellCommand},        {"access", AddAccessCommand},
    {"ask", AddAskCommand},      {"exec", AddExecCommand},       {"approval", AddApprovalCommand},
    {"cache", AddCacheCommand},  {"search", AddSearchCommand},   {"session", AddSessionCommand},
    {"check", AddCheckCommand},  {"doctor", AddDoctorCommand},   {"import", AddImportCommand},
    {"login", AddLoginCommands}, {"image", AddImageCommand},     {"report", AddReportCommand},
    {"key", AddKeyCommand},      {"audit", AddAuditCommand},     {"policy", AddPolicyCommand},
    {"user", AddUserCommand},    {"prime", AddResourceCommands}, {"skill", AddSkillCommand},
});

// Declaring every command takes a tenth of the start-up time, so one that is named first is
// declared alone.
void Declare(const std::vector<std::string>& arguments, Command& root) {
  const auto first =
      std::ranges::find_if(arguments, [](const std::string& word) { return word != "--json"; });
  for (const Declaration& declaration : kDeclarations) {
    if (first != arguments.end() && *first == declaration.command) return declaration.add(root);
  }
  for (const Declaration& declaration : kDeclarations) declaration.add(root);
}

}  // namespace
}  // namespace sandy::ctl

int main(int argc, char** argv) {
  namespace ctl = sandy::ctl;
  if (const auto code = sandy::client::RunIfBackgroundRenewer(argc, argv)) return *code;
  if (const absl::Status ready = sandy::client::PrepareProcess(); !ready.ok()) {
    return ctl::PrintError(ready, /*json=*/false, /*as_run=*/false);
  }
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  ctl::RunCommandLine(arguments, [&](ctl::Command& root) { ctl::Declare(arguments, root); });
}

#include "client/common/process.h"
#include "client/credentials/background_renewer.h"
#include "sandyctl/commands.h"
#include "sandyctl/print.h"

int main(int argc, char** argv) {
  namespace ctl = sandy::ctl;
  if (const auto code = sandy::client::RunIfBackgroundRenewer(argc, argv)) return *code;
  if (const absl::Status ready = sandy::client::PrepareProcess(); !ready.ok()) {
    return ctl::PrintError(ready, /*json=*/false, /*as_run=*/false);
  }
  ctl::RunCommandLine({argv + 1, argv + argc}, [](ctl::Command& root) {
    ctl::AddRunCommand(root);
    ctl::AddShellCommand(root);
    ctl::AddAccessCommand(root);
    ctl::AddAskCommand(root);
    ctl::AddExecCommand(root);
    ctl::AddApprovalCommand(root);
    ctl::AddCacheCommand(root);
    ctl::AddSearchCommand(root);
    ctl::AddSessionCommand(root);
    ctl::AddCheckCommand(root);
    ctl::AddDoctorCommand(root);
    ctl::AddImportCommand(root);
    ctl::AddLoginCommands(root);
    ctl::AddImageCommand(root);
    ctl::AddReportCommand(root);
    ctl::AddKeyCommand(root);
    ctl::AddAuditCommand(root);
    ctl::AddPolicyCommand(root);
    ctl::AddUserCommand(root);
    ctl::AddResourceCommands(root);
    ctl::AddSkillCommand(root);
  });
}

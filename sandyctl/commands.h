// Each of these is in the file of its name, and adds one command to the root.
#pragma once

#include "sandyctl/command.h"

namespace sandy::ctl {

void AddAccessCommand(Command& root);
void AddApprovalCommand(Command& root);
void AddAskCommand(Command& root);
void AddAuditCommand(Command& root);
void AddCacheCommand(Command& root);
void AddCheckCommand(Command& root);
void AddDoctorCommand(Command& root);
void AddExecCommand(Command& root);
void AddImageCommand(Command& root);
void AddImportCommand(Command& root);
void AddKeyCommand(Command& root);
void AddLoginCommands(Command& root);  // And `logout`.
void AddPolicyCommand(Command& root);
void AddReportCommand(Command& root);
void AddReportExportCommand(Command& report);
void AddReportReplayCommand(Command& report);
void AddReportVerifyCommand(Command& report);
void AddResourceCommands(Command& root);  // And `prime`.
void AddRunCommand(Command& root);
void AddSearchCommand(Command& root);
void AddSessionCommand(Command& root);
void AddShellCommand(Command& root);  // In sh.cc.
void AddSkillCommand(Command& root);
void AddUserCommand(Command& root);

}  // namespace sandy::ctl

#include "sandyd/backends/sandbox_plan.h"

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"
#include "lib/base/sandbox_layout.h"
#include "sandyd/backends/host_programs.h"

namespace sandy {
namespace {

absl::Status PlanFiles(const Installation& installation, const SandboxSpec& spec, uid_t uid,
                       ImagePlace image_place, JailPlan& plan) {
  if (spec.host_programs) {
    RETURN_IF_ERROR(BindHostPrograms(*spec.image, plan));
  } else if (image_place == ImagePlace::kBound) {
    RETURN_IF_ERROR(BindImageRoot(spec.image->Root(), plan));
  }
  if (spec.package) RETURN_IF_ERROR(plan.Bind(*spec.package, guest::kServer));
  RETURN_IF_ERROR(plan.Bind(installation.init, guest::kInit));
  RETURN_IF_ERROR(plan.AddProcAndDevices());
  plan.AddTmpfs("tmp", spec.tmp_bytes);
  plan.AddTmpfs(guest::kHome, kScratchBytes);
  if (spec.has_runner) {
    RETURN_IF_ERROR(plan.Bind(installation.runner, guest::kRunner));
    RETURN_IF_ERROR(plan.Bind(installation.command, absl::StrCat(guest::kCommandFolder, "/sandy")));
  } else if (spec.tool_prefixes) {
    RETURN_IF_ERROR(
        plan.Bind(installation.node_script, absl::StrCat(guest::kCommandFolder, "/node")));
  }
  const FileSet& own = spec.has_runner ? installation.runner_files : installation.runtime_files;
  for (const FileSet* files : {&own, &spec.files}) {
    for (const auto& [path, content] : *files) plan.AddFile(path, content);
  }
  plan.AddFile("etc/passwd", absl::StrCat("sandy:x:", uid, ":", uid, "::/", guest::kHome, ":\n"));
  plan.AddFile("etc/group", absl::StrCat("sandy:x:", uid, ":\n"));
  plan.AddFile("etc/hosts", "127.0.0.1 localhost sandy\n");
  plan.AddFile("etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files dns\n");
  plan.AddFile("etc/resolv.conf", "nameserver 127.0.0.1\n");

  jail::JailSpec& jail = plan.spec();
  jail.set_id(uid);
  jail.add_mount_points(guest::kScripts);
  jail.add_mount_points(guest::kOutput);
  // Allow the whole workspace, because a Landlock rule on output/ would be hidden by the mount that
  // later covers it. Everything else in the workspace is on read-only mounts.
  jail.add_writable_paths(guest::kWorkspace);
  for (const SharedFolder& folder : spec.shared) {
    jail.add_mount_points(folder.target);
    if (folder.writable) jail.add_writable_paths(DirName(folder.target));  // For the same reason.
  }
  jail.set_working_directory(guest::kWorkspace);
  for (const std::string& address : spec.local_addresses) jail.add_local_addresses(address);
  jail.set_max_file_bytes(spec.max_output_bytes);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<JailPlan> PlanSandbox(const Installation& installation, const SandboxSpec& spec,
                                     uid_t uid, ImagePlace image_place) {
  JailPlan plan(jail::JailSpec::GUEST, {guest::Inside(guest::kInit)}, {});
  RETURN_IF_ERROR(Annotate(PlanFiles(installation, spec, uid, image_place, plan),
                           "the image or installation is damaged; delete and create the image"));
  // Last, because a prefix may lie inside /tmp.
  if (spec.tool_prefixes) RETURN_IF_ERROR(BindToolPrefixes(*spec.tool_prefixes, plan));
  return plan;
}

absl::StatusOr<guest::Launch> LaunchOf(const SandboxSpec& spec) {
  guest::Launch launch = spec.launch;
  if (spec.host_programs && launch.argv(0) == guest::Inside(guest::kNode)) {
    RETURN_IF_ERROR(LaunchBesideHostPrograms(*spec.image, launch));
  }
  return launch;
}

}  // namespace sandy

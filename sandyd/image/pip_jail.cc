#include "sandyd/image/pip_jail.h"

#include <array>
#include <cstdlib>
#include <set>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/limits.h"
#include "lib/base/sandbox_layout.h"
#include "sandyd/backends/host_programs.h"
#include "sandyd/image/builder_network.h"
#include "sandyd/jails/host_trust.h"

namespace sandy {
namespace {

// In order of rising precedence.
constexpr std::array kPipFiles = {"/etc/xdg/pip/pip.conf", "/etc/pip.conf", "/root/.pip/pip.conf",
                                  "/root/.config/pip/pip.conf"};
constexpr std::array kPipVariables = {"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_TRUSTED_HOST",
                                      "PIP_PROXY"};

// The files are parsed in the jail. This only looks for each `cert`, and returns the files that
// they name, because the jail cannot open those.
std::set<std::string> AddPipSettings(JailPlan& plan) {
  std::set<std::string> ca_files;
  for (size_t i = 0; i < kPipFiles.size(); ++i) {
    const std::string text = ReadTrustedOrEmpty(kPipFiles[i]);
    plan.AddFile(absl::StrCat("etc/pip.conf.d/", i), text);
    for (const absl::string_view line : absl::StrSplit(text, '\n')) {
      const std::pair<absl::string_view, absl::string_view> setting =
          absl::StrSplit(line, absl::MaxSplits(absl::ByAnyChar("=:"), 1));
      if (absl::StripAsciiWhitespace(setting.first) != "cert") continue;
      ca_files.emplace(absl::StripAsciiWhitespace(setting.second));
    }
  }
  for (const char* name : kPipVariables) {
    if (const char* value = std::getenv(name)) plan.spec().add_env(absl::StrCat(name, "=", value));
  }
  if (const char* file = std::getenv("PIP_CERT")) ca_files.emplace(file);
  return ca_files;
}

absl::StatusOr<JailPlan> PlanPipStage(const PipJails& jails, jail::JailSpec::Profile profile,
                                      const char* stage, const char* scratch) {
  JailPlan plan(
      profile,
      {jails.python.path, "-s", "-B", "/sandy/pypi/main.py", stage, jails.package.Requirement()},
      {"HOME=/tmp", "PATH=/usr/bin:/bin", "LANG=C.UTF-8"});
  plan.spec().set_max_file_bytes(jails.scratch_bytes);
  RETURN_IF_ERROR(BindHostPrograms(jails.image, plan));
  RETURN_IF_ERROR(plan.Bind(jails.work, "build", jail::Mount::WRITABLE));
  RETURN_IF_ERROR(plan.AddProcAndDevices());
  plan.AddTmpfs("tmp", 256 * kMiB);
  plan.AddTmpfs(scratch, jails.scratch_bytes);
  // After /tmp, in which a prefix may lie.
  RETURN_IF_ERROR(BindToolPrefixes(jails.python.prefixes, plan));
  // A distribution's pip loads the system's CAs from one of these paths, whatever else it is told.
  for (const char* path : {"etc/ssl/certs/ca-certificates.crt", "etc/pki/tls/certs/ca-bundle.crt",
                           "etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem"}) {
    const absl::Status bound = plan.Bind(HostCaBundle(), path);
    if (!absl::IsNotFound(bound)) RETURN_IF_ERROR(bound);
  }
  for (const auto& [path, content] : jails.installation.pypi_files) plan.AddFile(path, content);
  return plan;
}

}  // namespace

absl::StatusOr<JailPlan> PipJails::PlanDownload(const v1::NetworkSettings& network) const {
  ASSIGN_OR_RETURN(JailPlan plan,
                   PlanPipStage(*this, jail::JailSpec::BUILDER, "download", "scratch"));
  plan.spec().add_env("TMPDIR=/scratch");
  RETURN_IF_ERROR(AddBuilderNetwork(network, AddPipSettings(plan), plan));
  return plan;
}

absl::StatusOr<JailPlan> PipJails::PlanInstall() const {
  return PlanPipStage(*this, jail::JailSpec::GUEST, "install", guest::kServer);
}

}  // namespace sandy

#include "sandyd/daemon.h"

#include <sys/file.h>

#include <filesystem>

#include <absl/strings/str_cat.h>

#include "lib/base/crypto.h"
#include "lib/base/log.h"
#include "lib/base/trusted_path.h"
#include "lib/base/version.h"
#include "policy/load.h"

namespace sandy {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<UniqueFd> LockStateFolder(const std::string& path) {
  ASSIGN_OR_RETURN(UniqueFd folder, OpenTrusted(path, /*create_mode=*/0700));
  if (flock(folder.get(), LOCK_EX | LOCK_NB) < 0) {
    return absl::AlreadyExistsError(
        "another sandyd is using it; stop that one, or choose another "
        "with --state-dir");
  }
  return folder;
}

// Refuses to start if the database was lost, since a new, empty one would silently let revoked
// users back in.
absl::Status CheckDatabaseIsThere(const fs::path& state) {
  std::error_code missing;
  const bool has_runs = !fs::is_empty(state / "runs", missing) && !missing;
  if (!has_runs || (fs::file_size(state / "sandy.db", missing) > 0 && !missing))
    return absl::OkStatus();
  return absl::DataLossError(absl::StrCat(
      (state / "sandy.db").string(),
      " is missing or empty, though the folder runs beside it is not; restore it from a backup, or "
      "move runs aside to start with no sessions, cached scripts or revocations"));
}

absl::StatusOr<policy::Policy> WithRevocations(const policy::Policy& policy, Store& store) {
  ASSIGN_OR_RETURN(const std::vector<v1::Revocation> revocations, store.revocations().List());
  policy::Accounts accounts = policy.accounts();
  for (const v1::Revocation& revocation : revocations) accounts.revoked.insert(revocation.uid());
  return policy.With(std::move(accounts));
}

void StartChecks(Daemon& d) {
  d.database_check =
      std::make_unique<PacedCheck>("the database", std::bind_front(&Store::Check, d.store.get()));
  d.audit_check = std::make_unique<PacedCheck>("the audit log", [&d](const std::stop_token& stop) {
    return d.audit_checker->Check({}, [&stop] { return stop.stop_requested(); }).status();
  });
  d.audit_check->Ask(absl::ZeroDuration());  // The database was already checked when it was opened.
}

}  // namespace

absl::StatusOr<policy::Policy> ReadPolicy(const std::string& path, policy::NameResolver& names) {
  absl::StatusOr<policy::Policy> policy = policy::LoadPolicy(path, names);
  RETURN_IF_ERROR(WithCode(absl::StatusCode::kPermissionDenied, policy.status()));
  for (const std::string& warning : policy->warnings()) LogAs(Severity::kWarning, warning);
  return policy;
}

std::string Sha256Of(const policy::Policy& policy) {
  return Sha256Hex(policy::ToText(policy.proto()));
}

absl::StatusOr<std::unique_ptr<Daemon>> Daemon::Open(const std::string& state_folder,
                                                     const std::string& policy_path) {
  auto names = std::make_unique<policy::NameResolver>();
  ASSIGN_OR_RETURN(const policy::Policy policy, ReadPolicy(policy_path, *names));
  std::error_code error;
  auto daemon =
      std::make_unique<Daemon>(fs::absolute(policy_path, error), policy.proto(),
                               std::make_unique<policy::LivePolicy>(policy), std::move(names));
  Daemon& d = *daemon;
  ASSIGN_OR_RETURN(d.installation, Installation::Find());
  const auto& packages = policy.proto().image().packages();
  d.installation.AddPackages({packages.begin(), packages.end()});

  absl::StatusOr<UniqueFd> lock = LockStateFolder(state_folder);
  RETURN_IF_ERROR(Annotate(lock.status(), "cannot use the state folder " + state_folder));
  d.state_lock = *std::move(lock);
  const fs::path state = fs::canonical(state_folder, error);
  if (error) return ErrnoError(state_folder, error.value());
  d.state_folder = state;
  d.disk = std::make_unique<DiskReserve>(d.state_lock.get(), *d.policy);
  d.disk->UpdateSpareFile();

  // Kill leftover jails before cleaning up any folder that they could still write to.
  ASSIGN_OR_RETURN(d.jailer,
                   Jailer::Create(d.installation.spawn, Sha256Hex(state.string()).substr(0, 16)));
  RETURN_IF_ERROR(Annotate(d.jailer->LimitHost(policy.proto().host()), "set the host's limits"));
  d.jailer->SetRoomCheck(std::bind_front(&DiskReserve::CheckRoomIn, d.disk.get()));
  RETURN_IF_ERROR(CheckDatabaseIsThere(state));
  ASSIGN_OR_RETURN(d.store, Store::Open(state / "sandy.db"));
  ASSIGN_OR_RETURN(policy::Policy in_force, WithRevocations(policy, *d.store));
  d.policy->Set(std::move(in_force));
  ASSIGN_OR_RETURN(d.audit, audit::Log::Open(state));
  d.audit_checker = std::make_unique<audit::Checker>(*d.audit, state);
  ASSIGN_OR_RETURN(d.host_key, HostKey::Open(state / "keys"));
  RETURN_IF_ERROR(OpenTrusted(state / "evidence", /*create_mode=*/0700).status());
  d.evidence = std::make_unique<EvidenceStore>(state / "evidence", d.store->receipts(), *d.host_key,
                                               *d.audit, *d.disk);
  d.approvals = std::make_unique<Approvals>(
      d.store->approvals(), *d.policy, *d.audit,
      [&d](const v1::Approval& approval) { d.webhooks->Announce(approval); });
  ASSIGN_OR_RETURN(d.image_store, ImageStore::Open(state / "images"));
  d.images = std::make_unique<ImageManager>(d.installation, *d.policy, *d.jailer, *d.image_store,
                                            *d.audit);
  d.image_transfer = std::make_unique<ImageTransfer>(state / "export", d.installation, *d.jailer,
                                                     *d.images, *d.audit);
  d.backends = std::make_unique<Backends>(d.installation, *d.jailer, policy.proto(), state);
  ASSIGN_OR_RETURN(const MaskTagKey tag_key, MaskTagKey::Open(state / "mask-tag.key"));
  d.gateways = std::make_unique<GatewayPool>(d.installation, *d.jailer, *d.policy, tag_key,
                                             state / "resolver");
  d.webhooks = std::make_unique<Webhooks>(*d.policy, *d.images, *d.gateways, *d.audit);
  d.pool = std::make_unique<WarmPool>(*d.policy, *d.images, *d.gateways);
  d.searches = std::make_unique<Searches>(*d.images, *d.backends, *d.pool, d.store->scripts());
  ASSIGN_OR_RETURN(d.packages, PackageStore::Open(state / "packages", d.installation, *d.policy,
                                                  *d.jailer, *d.audit));
  d.aws = std::make_unique<SharedAws>(*d.gateways);
  d.servers = std::make_unique<McpServerPool>(*d.packages, *d.gateways, *d.audit, *d.images, *d.aws,
                                              d.store->masked_objects());
  RETURN_IF_ERROR(OpenTrusted(state / "copies", /*create_mode=*/0700).status());
  d.copies = std::make_unique<OutputCopies>(state / "copies", *d.disk);
  d.recordings = std::make_unique<Recordings>(state / "evidence", *d.disk);
  d.runs = std::make_unique<RunManager>(state / "runs", *d.policy, *d.store, d.mcp_deps(), *d.pool,
                                        *d.copies, *d.disk);
  d.sessions =
      std::make_unique<SessionManager>(*d.store, *d.audit, *d.runs, *d.copies, *d.evidence);
  RETURN_IF_ERROR(OpenTrusted(state / "homes", /*create_mode=*/0700).status());
  d.homes = std::make_unique<Homes>(state / "homes");
  ASSIGN_OR_RETURN(d.remote_users, RemoteUsers::Open(d.store->remote_users(), *d.homes, *d.audit));
  ASSIGN_OR_RETURN(d.shims,
                   RemoteShims::Create({d.installation, *d.jailer, *d.homes}, *d.policy, *d.audit));

  const audit::Fields start = {{"version", std::string(Version())},
                               {"policySha256", Sha256Of(policy)}};
  d.audit->Defer("daemon_start", start);
  RETURN_IF_ERROR(d.runs->Recover());
  // Approvals first, since a run's receipt covers no record after its run_end.
  absl::Status recorded = d.approvals->Recover();
  recorded.Update(d.RecordStart());
  if (recorded.ok()) recorded = d.audit->Sync();
  if (d.disk->CheckRoom(DiskReserve::Use::kBulk, 0).ok()) RETURN_IF_ERROR(recorded);
  LogIfError(recorded, "starting on a full disk, and taking no work until it has room");
  StartChecks(d);
  return daemon;
}

absl::Status Daemon::RecordStart() const {
  RETURN_IF_ERROR(audit->WriteDeferred());
  return runs->RecordInterrupted();
}

void Daemon::Stop() const {
  images->Stop();
  runs->Stop();
  servers->Stop();
  webhooks->Stop();
}

void Daemon::RecordStop() {
  audit_check.reset();
  images->AwaitBuild();
  absl::Status recorded = audit->Append("daemon_stop", audit::DaemonSubject()).status();
  recorded.Update(audit->Sync());
  LogIfError(recorded, "record the stop");
}

}  // namespace sandy

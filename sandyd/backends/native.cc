#include "sandyd/backends/native.h"

#include "sandyd/backends/jailed_sandbox.h"
#include "sandyd/backends/sandbox_plan.h"

namespace sandy {
namespace {

class NativeBackend final : public Backend {
 public:
  NativeBackend(const Installation& installation, Jailer& jailer)
      : installation_(installation), jailer_(jailer) {}

  absl::StatusOr<std::string> Describe() override { return jailer_.Describe(); }

 private:
  absl::StatusOr<std::unique_ptr<Sandbox>> Build(const SandboxSpec& spec) override {
    ASSIGN_OR_RETURN(const UidPool::Lease uid, jailer_.AcquireUid());
    ASSIGN_OR_RETURN(JailPlan plan, PlanSandbox(installation_, spec, *uid, ImagePlace::kBound));
    ASSIGN_OR_RETURN(const guest::Launch launch, LaunchOf(spec));
    const auto start = [&](JailPlan whole) {
      return jailer_.Start(uid, std::move(whole), spec.limits, spec.quota_owner);
    };
    return LaunchSandbox(spec, std::move(plan), start, launch);
  }

  const Installation& installation_;
  Jailer& jailer_;
};

}  // namespace

std::unique_ptr<Backend> MakeNativeBackend(const Installation& installation, Jailer& jailer) {
  return std::make_unique<NativeBackend>(installation, jailer);
}

}  // namespace sandy

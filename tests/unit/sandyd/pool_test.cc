// The pool with a real policy, image store and jailed gateways. Only the sandboxes are stand-ins,
// because real ones need an image that takes minutes to build.

#include "sandyd/pool/pool.h"

#include <filesystem>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "lib/base/crypto.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/time.h"
#include "tests/support/scratch.h"
#include "tests/unit/sandyd/policies.h"

namespace sandy::pool_test {
namespace {

using Role = PooledSandbox::Role;
using testing::ElementsAre;

constexpr uint64_t kSandboxBytes = 40 * kMiB;

// The pool works on a thread of its own and announces nothing, so conditions are polled.
bool Eventually(const std::function<bool()>& holds) {
  for (const absl::Time deadline = After(absl::Minutes(1)); !holds();) {
    if (absl::Now() > deadline) return false;
    absl::SleepFor(absl::Milliseconds(2));
  }
  return true;
}

// What is inside a stand-in sandbox. It is freed when the sandbox is destroyed.
struct Inside {
  SandboxSpec spec;
  Channel runner;
  std::atomic<bool> background = false;
  std::atomic<uint64_t> bytes = kSandboxBytes;
};

class StandInSandbox final : public Sandbox {
 public:
  StandInSandbox(const SandboxSpec& spec, FdPair link)
      : inside(new Inside{spec, Channel(std::move(link.first), kMiB)}),
        program_(std::move(link.second), kMiB) {}

  const Channel& program() const override { return program_; }
  int exit_fd() const override { return exit_.first.get(); }
  uint64_t MemoryBytes() const override { return inside->bytes; }
  absl::Status SetBackground(bool background) override {
    inside->background = background;
    return absl::OkStatus();
  }

  // The rest is for runs, and the pool must not use it.
  uid_t uid() const override { std::abort(); }
  std::vector<UniqueFd> TakeListeners() override { std::abort(); }
  absl::Status Claim(const FileSet&, const UserFolder*) override { std::abort(); }
  int stdout_fd() const override { std::abort(); }
  int stderr_fd() const override { std::abort(); }
  absl::StatusOr<guest::Digest> DigestOutput(const std::string&, const KeepWaiting&) override {
    std::abort();
  }
  absl::StatusOr<bool> Halt(const KeepWaiting&) override { std::abort(); }
  absl::StatusOr<SandboxExit> End() override { std::abort(); }
  std::optional<guest::OutputSize> OutputSize() const override { std::abort(); }

  const std::shared_ptr<Inside> inside;

 private:
  Channel program_;
  FdPair exit_ = MakePipe().value();
};

class StandInBackend final : public Backend {
 public:
  absl::StatusOr<std::string> Describe() override { return "stand-ins"; }

  std::weak_ptr<Inside> newest() {
    const std::lock_guard lock(mutex_);
    return newest_;
  }

  std::atomic<bool> broken = false;

 private:
  absl::StatusOr<std::unique_ptr<Sandbox>> Build(const SandboxSpec& spec) override {
    if (broken) return absl::InternalError("the back end is broken");
    auto sandbox = std::make_unique<StandInSandbox>(spec, MakeSocketPair().value());
    guest::FromRunner notice;
    notice.mutable_warm();
    RETURN_IF_ERROR(sandbox->inside->runner.Send(notice, absl::InfiniteFuture()));
    const std::lock_guard lock(mutex_);
    newest_ = sandbox->inside;
    return sandbox;
  }

  std::mutex mutex_;
  std::weak_ptr<Inside> newest_;
};

std::shared_ptr<Inside> InsideOf(const PooledSandbox& pooled) {
  return dynamic_cast<const StandInSandbox&>(*pooled.sandbox).inside;
}

// A store whose image holds only what a gateway needs.
std::unique_ptr<ImageStore> StoreWithAnImage(const Scratch& state) {
  image::Manifest manifest;
  manifest.set_id("small");
  manifest.set_recipe(Sha256OfFiles({}));
  state.Write("images/small/manifest", manifest.SerializeAsString());
  std::filesystem::permissions(state.Write("images/small/aws-catalog", "sandy-catalog 1\n\nend\n"),
                               static_cast<std::filesystem::perms>(0644));
  std::filesystem::create_directory_symlink("small", state / "images/current");
  return ImageStore::Open(state / "images").value();
}

class WarmPoolTest : public testing::Test {
 protected:
  void SetUp() override { Load(GrantText(kAlice) + GrantText(kBob)); }

  void Load(const std::string& grants, const std::string& warm = "", std::set<uid_t> revoked = {}) {
    policy_.Set(PolicyFrom(grants + "warm { sandboxes: 1 " + warm + " }", std::move(revoked)));
  }

  PoolKey KeyOf(uid_t uid, v1::Language language = v1::TYPESCRIPT) {
    return {uid,
            *policy_.Get()->GrantFor(CallerWith(uid)),
            images_.Acquire().value(),
            &backend_,
            &backend_,
            &Runtime::For(language)};
  }

  // Makes one run, and gives the sandbox that the pool then prepares for the next.
  std::weak_ptr<Inside> WarmUp(uid_t uid, const std::vector<std::string>& packages = {}) {
    const PoolKey key = KeyOf(uid);
    pool_.FinishRun(key, pool_.StartRun(key).value().pooled.gateway, packages);
    EXPECT_TRUE(Eventually([&] { return pool_.Status(uid).ready_sandboxes() == 1; }));
    return backend_.newest();
  }

  // Gives the pool a worker, as a request does once it has its answer.
  std::weak_ptr<Inside> KeepWorker(uid_t uid, Role role) {
    const PoolKey key = KeyOf(uid);
    EXPECT_FALSE(pool_.Borrow(key, role));
    PooledSandbox worker = NewWorker(key, role);
    const std::weak_ptr<Inside> inside = InsideOf(worker);
    pool_.Keep(key, std::move(worker));
    return inside;
  }

  PooledSandbox NewWorker(const PoolKey& key, Role role) {
    return {.role = role,
            .backend = &backend_,
            .sandbox = backend_.Prepare({.image = key.image}).value()};
  }

  static bool IsDestroyed(const std::weak_ptr<Inside>& sandbox) {
    return Eventually([&] { return sandbox.expired(); });
  }

  Scratch state_;
  const Installation installation_ = {.spawn = SANDY_LIBEXEC_DIR "/sandy-spawn",
                                      .gateway = SANDY_LIBEXEC_DIR "/sandy-gateway"};
  policy::LivePolicy policy_{PolicyFrom("")};
  std::unique_ptr<audit::Log> audit_ = audit::Log::Open(state_.path()).value();
  std::unique_ptr<Jailer> jailer_ = Jailer::Create(installation_.spawn, RandomHex(8)).value();
  std::unique_ptr<ImageStore> store_ = StoreWithAnImage(state_);
  ImageManager images_{installation_, policy_, *jailer_, *store_, *audit_};
  GatewayPool gateways_{installation_, *jailer_, policy_,
                        MaskTagKey::Open(state_ / "mask-tag.key").value(), state_ / "resolver"};
  StandInBackend backend_;
  StandInBackend other_backend_;
  WarmPool pool_{policy_, images_, gateways_};
};

TEST_F(WarmPoolTest, TheSecondRunGetsAReadySandboxOfItsOwnAndTheSameGateway) {
  const PoolKey key = KeyOf(kAlice);
  const WarmPool::ForRun first = pool_.StartRun(key).value();
  EXPECT_FALSE(first.warm);
  pool_.FinishRun(key, first.pooled.gateway, {});
  ASSERT_TRUE(Eventually([&] { return pool_.Status(kAlice).ready_sandboxes() == 1; }));

  const WarmPool::ForRun second = pool_.StartRun(key).value();
  EXPECT_TRUE(second.warm);
  EXPECT_NE(InsideOf(second.pooled), InsideOf(first.pooled));
  EXPECT_FALSE(InsideOf(second.pooled)->background);
  EXPECT_EQ(second.pooled.gateway, first.pooled.gateway);
  EXPECT_NE(InsideOf(pool_.StartRun(key).value().pooled), InsideOf(second.pooled));
}

TEST_F(WarmPoolTest, AReadySandboxPreloadsWhatTheLastRunImported) {
  const std::shared_ptr<Inside> ready = WarmUp(kAlice, {"lodash", "yaml"}).lock();
  ASSERT_NE(ready, nullptr);
  guest::ToRunner message;
  ASSERT_TRUE(ready->runner.Receive(message, After(absl::Minutes(1))).ok());
  EXPECT_THAT(message.preload().packages(), ElementsAre("lodash", "yaml"));
}

TEST_F(WarmPoolTest, UsersOfOneGrantShareNoSandboxGatewayOrWorker) {
  Load(GrantText(kAlice, absl::StrCat("users: '", kBob, "'")));
  WarmUp(kAlice);
  KeepWorker(kAlice, Role::kChecker);
  const WarmPool::ForRun bobs = pool_.StartRun(KeyOf(kBob)).value();
  EXPECT_FALSE(bobs.warm);
  EXPECT_EQ(InsideOf(bobs.pooled)->spec.quota_owner.value().uid, kBob);
  EXPECT_FALSE(pool_.Borrow(KeyOf(kBob), Role::kChecker));

  const WarmPool::ForRun alices = pool_.StartRun(KeyOf(kAlice)).value();
  EXPECT_TRUE(alices.warm);
  EXPECT_NE(alices.pooled.gateway, bobs.pooled.gateway);
  EXPECT_TRUE(pool_.Borrow(KeyOf(kAlice), Role::kChecker));
}

TEST_F(WarmPoolTest, ASandboxIsNotUsedUnderAnotherGrant) {
  const std::weak_ptr<Inside> ready = WarmUp(kAlice);
  Load(GrantText(kAlice, "limits { memory_mb: 64 }"));
  const WarmPool::ForRun run = pool_.StartRun(KeyOf(kAlice)).value();
  EXPECT_FALSE(run.warm);
  EXPECT_EQ(InsideOf(run.pooled)->spec.limits.memory_bytes, 64 * kMiB);
  EXPECT_TRUE(IsDestroyed(ready));
}

TEST_F(WarmPoolTest, ASandboxIsNotUsedForAnotherBackEnd) {
  WarmUp(kAlice);
  PoolKey key = KeyOf(kAlice);
  key.backend = &other_backend_;
  const WarmPool::ForRun run = pool_.StartRun(key).value();
  EXPECT_FALSE(run.warm);
  EXPECT_EQ(run.pooled.backend, &other_backend_);
}

TEST_F(WarmPoolTest, EachLanguageInUseHasItsOwnReadySandboxAndPackages) {
  WarmUp(kAlice, {"yaml"});
  const PoolKey python = KeyOf(kAlice, v1::PYTHON);
  const WarmPool::ForRun first = pool_.StartRun(python).value();
  EXPECT_FALSE(first.warm);
  pool_.FinishRun(python, first.pooled.gateway, {"boto3"});
  ASSERT_TRUE(Eventually([&] { return pool_.Status(kAlice).ready_sandboxes() == 2; }));

  EXPECT_FALSE(pool_.StartRun(KeyOf(kAlice, v1::SHELL)).value().warm);
  const WarmPool::ForRun second = pool_.StartRun(python).value();
  EXPECT_THAT(second.pooled.packages, ElementsAre("boto3"));
  EXPECT_TRUE(InsideOf(second.pooled)->spec.host_programs);
  const WarmPool::ForRun typescript = pool_.StartRun(KeyOf(kAlice)).value();
  EXPECT_THAT(typescript.pooled.packages, ElementsAre("yaml"));
  EXPECT_FALSE(InsideOf(typescript.pooled)->spec.host_programs);
}

TEST_F(WarmPoolTest, ALanguageWithNoReadySandboxGetsTheMemoryOfAnothersSpare) {
  policy_.Set(PolicyFrom(GrantText(kAlice, "limits { warm_mb: 330 }")));
  const auto run = [this](const PoolKey& key) {
    const WarmPool::ForRun started = pool_.StartRun(key).value();
    pool_.FinishRun(key, started.pooled.gateway, {});
    return started.warm;
  };
  run(KeyOf(kAlice));
  ASSERT_TRUE(Eventually([&] { return pool_.Status(kAlice).ready_sandboxes() == 2; }));
  const std::weak_ptr<Inside> spare = backend_.newest();
  EXPECT_FALSE(run(KeyOf(kAlice, v1::SHELL)));
  EXPECT_TRUE(IsDestroyed(spare));
  ASSERT_TRUE(Eventually([&] { return pool_.Status(kAlice).ready_sandboxes() == 2; }));
  EXPECT_TRUE(pool_.StartRun(KeyOf(kAlice, v1::SHELL)).value().warm);
  EXPECT_TRUE(pool_.StartRun(KeyOf(kAlice)).value().warm);
}

TEST_F(WarmPoolTest, SparesAreKeptOnlyWithinAThirdOfTheLimit) {
  for (const auto& [warm_mb, has_spare] : {std::pair(150, false), std::pair(330, true)}) {
    Load(GrantText(kAlice, absl::StrCat("limits { warm_mb: ", warm_mb, " }")));
    const PoolKey key = KeyOf(kAlice);
    UserPool user_pool(key, /*most_ready=*/2);
    Discards discards;
    WarmPool::ForRun run = pool_.StartRun(key).value();
    user_pool.Finish(key, run.pooled.gateway, {}, discards);
    EXPECT_NE(user_pool.RefillTime(), absl::InfiniteFuture());
    user_pool.Put(std::move(run.pooled), discards);
    EXPECT_EQ(user_pool.RefillTime() != absl::InfiniteFuture(), has_spare) << warm_mb;
  }
}

TEST_F(WarmPoolTest, ARefillAsksForAsMuchMemoryAsTheLastWarmUpNeededAtItsPeak) {
  const PoolKey key = KeyOf(kAlice);
  UserPool user_pool(key, /*most_ready=*/1);
  Discards discards;
  PooledSandbox member = pool_.StartRun(key).value().pooled;
  user_pool.Finish(key, member.gateway, {}, discards);
  const std::shared_ptr<Inside> inside = InsideOf(member);
  guest::FromRunner warm;
  ASSERT_TRUE(member.sandbox->program().Receive(warm, absl::InfiniteFuture()).ok());
  member.warming = true;
  user_pool.Put(std::move(member), discards);

  inside->bytes = 2 * kSandboxBytes;
  user_pool.RefreshMembers(discards);
  inside->bytes = kSandboxBytes;
  ASSERT_TRUE(inside->runner.Send(warm, absl::InfiniteFuture()).ok());
  user_pool.RefreshMembers(discards);
  ASSERT_TRUE(user_pool.Take(Role::kScript, key, discards));
  EXPECT_EQ(user_pool.Usage(After(absl::Minutes(1))).wanted_bytes, 2 * kSandboxBytes);
}

TEST_F(WarmPoolTest, ShrinkingAPoolThatHasOnlyARefillUnderWayEmptiesIt) {
  const PoolKey key = KeyOf(kAlice);
  UserPool user_pool(key, /*most_ready=*/1);
  Discards discards;
  user_pool.Finish(key, pool_.StartRun(key).value().pooled.gateway, {}, discards);
  user_pool.BeginRefill();
  EXPECT_GT(user_pool.Usage(absl::Now()).bytes, 0U);
  user_pool.Shrink(discards);
  EXPECT_EQ(user_pool.Usage(absl::Now()).bytes, 0U);
}

TEST_F(WarmPoolTest, ASandboxIsNotUsedOnceTheToolPrefixesHaveChanged) {
  WarmUp(kAlice);
  PoolKey key = KeyOf(kAlice);
  key.tool_prefixes = {"/opt/tools"};
  EXPECT_FALSE(pool_.StartRun(key).value().warm);
}

TEST_F(WarmPoolTest, ASandboxWhoseProgramHasEndedIsNotUsed) {
  const std::shared_ptr<Inside> ready = WarmUp(kAlice).lock();
  ASSERT_NE(ready, nullptr);
  ready->runner.Shutdown();
  EXPECT_FALSE(pool_.StartRun(KeyOf(kAlice)).value().warm);
}

TEST_F(WarmPoolTest, ABrokenBackEndFailsTheRunAndTheNextCanSucceed) {
  backend_.broken = true;
  EXPECT_TRUE(absl::IsUnavailable(pool_.StartRun(KeyOf(kAlice)).status()));
  backend_.broken = false;
  EXPECT_TRUE(pool_.StartRun(KeyOf(kAlice)).ok());
}

TEST_F(WarmPoolTest, KeepsOneWorkerOfEachRoleAndLendsItToOneRequest) {
  const PoolKey key = KeyOf(kAlice);
  const std::weak_ptr<Inside> checker = KeepWorker(kAlice, Role::kChecker);
  const std::weak_ptr<Inside> searcher = KeepWorker(kAlice, Role::kSearcher);
  pool_.Keep(key, NewWorker(key, Role::kChecker));

  const PooledSandbox borrowed_checker = pool_.Borrow(key, Role::kChecker).value();
  const PooledSandbox borrowed_searcher = pool_.Borrow(key, Role::kSearcher).value();
  EXPECT_EQ(InsideOf(borrowed_checker), checker.lock());
  EXPECT_EQ(InsideOf(borrowed_searcher), searcher.lock());
  EXPECT_FALSE(pool_.Borrow(key, Role::kChecker));
}

TEST_F(WarmPoolTest, KeepsNothingForAGrantWithNoWarmMemory) {
  Load(GrantText(kAlice, "limits { warm_mb: 0 }") + GrantText(kBob));
  for (const uid_t uid : {kAlice, kBob}) KeepWorker(uid, Role::kChecker);
  EXPECT_FALSE(pool_.Borrow(KeyOf(kAlice), Role::kChecker));
  EXPECT_TRUE(pool_.Borrow(KeyOf(kBob), Role::kChecker));
}

TEST_F(WarmPoolTest, PastAUsersBudgetTheSearcherGoesBeforeTheChecker) {
  Load(GrantText(kAlice, "limits { warm_mb: 79 }") + GrantText(kBob, "limits { warm_mb: 80 }"));
  for (const uid_t uid : {kBob, kAlice}) KeepWorker(uid, Role::kChecker);
  KeepWorker(kBob, Role::kSearcher);
  EXPECT_TRUE(IsDestroyed(KeepWorker(kAlice, Role::kSearcher)));
  EXPECT_TRUE(pool_.Status(kAlice).checker());
  EXPECT_EQ(pool_.Status(kBob).memory_bytes(), 2 * kSandboxBytes);
}

TEST_F(WarmPoolTest, PastTheHostsBudgetTheUserIdleLongestGivesWay) {
  Load(GrantText(kAlice) + GrantText(kBob) + GrantText(kCarol), "memory_mb: 100");
  const std::weak_ptr<Inside> oldest = KeepWorker(kBob, Role::kChecker);
  for (const uid_t uid : {kAlice, kCarol}) KeepWorker(uid, Role::kChecker);
  EXPECT_TRUE(IsDestroyed(oldest));
  EXPECT_TRUE(pool_.Status(kAlice).checker());
  EXPECT_TRUE(pool_.Status(kCarol).checker());
}

TEST_F(WarmPoolTest, AnIdleUsersPoolGoesButNotThatOfAUserWithARunGoing) {
  Load(GrantText(kAlice) + GrantText(kBob), "idle_seconds: 1");
  const WarmPool::ForRun going = pool_.StartRun(KeyOf(kBob)).value();
  KeepWorker(kBob, Role::kChecker);
  EXPECT_TRUE(IsDestroyed(KeepWorker(kAlice, Role::kChecker)));
  EXPECT_TRUE(pool_.Status(kBob).checker());
}

TEST_F(WarmPoolTest, RetiresWhatWasPreparedUnderAChangedGrantOrForARevokedUser) {
  Load(GrantText(kAlice) + GrantText(kBob) + GrantText(kCarol));
  const std::weak_ptr<Inside> alices = WarmUp(kAlice);
  const std::weak_ptr<Inside> bobs = WarmUp(kBob);
  WarmUp(kCarol);
  Load(GrantText(kAlice, "limits { pids: 64 }") + GrantText(kBob) + GrantText(kCarol), "",
       /*revoked=*/{kBob});
  pool_.RetireOutdated();
  EXPECT_TRUE(IsDestroyed(alices));
  EXPECT_TRUE(IsDestroyed(bobs));
  EXPECT_TRUE(pool_.StartRun(KeyOf(kCarol)).value().warm);
}

TEST_F(WarmPoolTest, LetsGoOfAnImageThatIsNoLongerCurrent) {
  const std::weak_ptr<Inside> ready = WarmUp(kAlice);
  EXPECT_FALSE(ready.expired());
  ASSERT_TRUE(store_->Withdraw().ok());
  EXPECT_TRUE(Eventually([&] { return store_->HasReleased(); }));
  EXPECT_TRUE(IsDestroyed(ready));
}

TEST_F(WarmPoolTest, RetireAllHasDestroyedEverythingWhenItReturns) {
  const std::weak_ptr<Inside> ready = WarmUp(kAlice);
  const std::weak_ptr<Inside> checker = KeepWorker(kBob, Role::kChecker);
  EXPECT_FALSE(ready.expired() || checker.expired());
  pool_.RetireAll();
  EXPECT_TRUE(ready.expired() && checker.expired());
}

}  // namespace
}  // namespace sandy::pool_test

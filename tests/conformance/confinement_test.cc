// Runs small probes in real sandboxes, and the same probes unconfined as a control. The back end is
// the first of the policy in SANDY_TEST_POLICY, or else native; tests/e2e/backends.test.mjs sets
// it.

#include <poll.h>
#include <sys/stat.h>

#include <filesystem>

#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <google/protobuf/text_format.h>
#include <gtest/gtest.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/time.h"
#include "sandyd/backends/registry.h"
#include "tests/support/scratch.h"

namespace sandy {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

constexpr uid_t kUser = 21001;
constexpr gid_t kOtherGroup = 21500;

// Up to a newline, or the end.
std::string ReadLine(int fd) {
  std::string line;
  char next = 0;
  while (WaitFor(fd, POLLIN, After(absl::Seconds(60))).ok() && read(fd, &next, 1) == 1 &&
         next != '\n') {
    line += next;
  }
  return line;
}

std::string Ask(const Sandbox& sandbox, const std::string& probe) {
  EXPECT_TRUE(WriteAll(sandbox.program().fd(), probe).ok());
  return ReadLine(sandbox.stdout_fd());
}

// A user's folder, in one of root's.
class Place {
 public:
  Place() {
    fs::create_directory(scratch / "scripts");
    fs::create_directory(output);
    EXPECT_EQ(chown(output.c_str(), kUser, kUser), 0);
  }

  Scratch scratch;
  const std::string output = scratch / "output";
};

UserFolder Folder(const std::string& path) {
  struct stat info = {};
  EXPECT_EQ(stat(path.c_str(), &info), 0);
  v1::OutputFolder folder;
  folder.set_path(path);
  folder.set_device(info.st_dev);
  folder.set_inode(info.st_ino);
  return {folder, policy::Caller(kUser, kUser, std::nullopt, {{kUser}, {kOtherGroup}})};
}

// The back end under test, with an image that holds only the probe.
class Host {
 public:
  Host() {
    const char* text = std::getenv("SANDY_TEST_POLICY");
    v1::Policy policy;
    EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(
        text != nullptr ? text : "grant { backends: NATIVE }", &policy));
    fs::create_directories(state_ / "images/probe/root/bin");
    fs::create_directory(state_ / "images/probe/root/node_modules");
    fs::copy_file(SANDY_PROBE, state_ / "images/probe/root/bin/probe");
    backends_.emplace(installation, *jailer, policy, state_.path());
    backend_ = backends_->Get(policy.grant(0).backends(0)).value();
  }

  absl::StatusOr<std::unique_ptr<Sandbox>> Start(const UserFolder& folder) const {
    SandboxSpec spec = {.image = std::make_shared<Image>(Image{state_ / "images/probe"}),
                        .limits = {64 * kMiB, 100, 16},
                        .max_output_bytes = 1 * kMiB};
    spec.launch.add_argv("/bin/probe");
    ASSIGN_OR_RETURN(std::unique_ptr<Sandbox> sandbox, backend_->Prepare(spec));
    RETURN_IF_ERROR(sandbox->Claim({{"main.ts", ""}}, &folder));
    return sandbox;
  }

  const Installation installation = Installation::Find().value();
  const std::unique_ptr<Jailer> jailer =
      Jailer::Create(installation.spawn, "conformance-" + std::to_string(getpid())).value();

 private:
  Scratch state_;
  std::optional<Backends> backends_;
  Backend* backend_;
};

class Confinement : public testing::Test {
 protected:
  static void SetUpTestSuite() {
    ASSERT_EQ(geteuid(), 0U) << "these tests need root";
    host_.emplace();
  }
  static void TearDownTestSuite() { host_.reset(); }

  static absl::Status Refusal(const UserFolder& folder) { return host_->Start(folder).status(); }

  // As root.
  std::string Unconfined(const std::string& probe) const {
    FdPair names = MakePipe().value();
    FdPair answer = MakePipe().value();
    EXPECT_TRUE(WriteAll(names.second.get(), probe).ok());
    const Process process =
        Process::Spawn({"/usr/bin/env", "-C", scratch_.path(), SANDY_PROBE}, {},
                       {names.first.get(), answer.second.get(), STDERR_FILENO, names.first.get()})
            .value();
    answer.second.Reset();
    return ReadLine(answer.first.get());
  }

  static inline std::optional<Host> host_;
  const Place place_;
  const Scratch& scratch_ = place_.scratch;
  const std::string& output_ = place_.output;
};

struct Case {
  std::string probe;
  std::string answer;
};

void PrintTo(const Case& tested, std::ostream* out) { *out << tested.probe; }

// One sandbox serves them all, as a microVM is slow to boot.
class Probe : public Confinement, public testing::WithParamInterface<Case> {
 protected:
  static void SetUpTestSuite() {
    Confinement::SetUpTestSuite();
    sandbox_ = host_->Start(Folder(shared_.emplace().output)).value();
  }
  static void TearDownTestSuite() {
    sandbox_.reset();
    shared_.reset();
    Confinement::TearDownTestSuite();
  }

  static inline std::optional<Place> shared_;
  static inline std::unique_ptr<Sandbox> sandbox_;
};

TEST_P(Probe, GetsItsAnswerInsideAndSucceedsOutside) {
  EXPECT_EQ(Ask(*sandbox_, GetParam().probe), GetParam().answer);
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(shared_->output)) {
    struct stat info = {};
    ASSERT_EQ(lstat(entry.path().c_str(), &info), 0);
    EXPECT_TRUE(S_ISREG(info.st_mode) || S_ISDIR(info.st_mode)) << entry.path();
    EXPECT_EQ(info.st_mode & (S_ISUID | S_ISGID), 0U) << entry.path();
    EXPECT_EQ(info.st_uid, kUser) << entry.path();
    EXPECT_EQ(info.st_gid, kUser) << entry.path();
  }

  const std::string control = Unconfined(GetParam().probe);
  const bool optional = GetParam().probe == "io_uring" || GetParam().probe == "keyring";
  if (optional && control != "ok") GTEST_SKIP() << "this kernel refuses it to all: " << control;
  EXPECT_EQ(control, "ok");
}

// Each line of answers.txt is an answer, followed by the probes that must get it.
std::vector<Case> Cases() {
  const std::string text = ReadFile(SANDY_PROBE_ANSWERS, 1 * kMiB).value();
  std::vector<Case> cases;
  for (const absl::string_view line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    const std::vector<std::string> words = absl::StrSplit(line, ' ');
    for (size_t i = 1; i < words.size(); ++i) {
#ifndef __x86_64__
      if (words[i].starts_with("legacy_")) continue;
#endif
      cases.push_back({words[i], words[0]});
    }
  }
  return cases;
}

INSTANTIATE_TEST_SUITE_P(Each, Probe, testing::ValuesIn(Cases()),
                         testing::PrintToStringParamName());

MATCHER_P(IsBadRequest, text, "") {
  *result_listener << arg;
  return absl::IsInvalidArgument(arg) && testing::Matches(HasSubstr(text))(Message(arg));
}

TEST_F(Confinement, WritesToAFolderOfASupplementaryGroup) {
  ASSERT_EQ(chown(output_.c_str(), kUser, kOtherGroup), 0);
  EXPECT_EQ(Ask(*host_->Start(Folder(output_)).value(), "create"), "ok");
}

TEST_F(Confinement, RefusesAnotherUsersFolder) {
  ASSERT_EQ(chown(output_.c_str(), kUser + 1, kUser), 0);
  ASSERT_EQ(chmod(output_.c_str(), 0777), 0);
  EXPECT_THAT(Refusal(Folder(output_)), IsBadRequest("belongs to another user"));
  EXPECT_TRUE(fs::is_empty(output_));
}

TEST_F(Confinement, RefusesAFolderThatTheUserCannotReach) {
  ASSERT_EQ(chmod(scratch_.path().c_str(), 0700), 0);
  EXPECT_THAT(Refusal(Folder(output_)), IsBadRequest("Permission denied"));
}

TEST_F(Confinement, RefusesAFolderBehindASymlink) {
  fs::create_directory_symlink(scratch_.path(), scratch_ / "link");
  EXPECT_THAT(Refusal(Folder(scratch_ / "link/output")), IsBadRequest("symlink"));
}

TEST_F(Confinement, RefusesAFolderThatWasSwapped) {
  const UserFolder seen = Folder(output_);
  fs::rename(output_, scratch_ / "moved");
  fs::create_directory(output_);
  ASSERT_EQ(chown(output_.c_str(), kUser, kUser), 0);
  EXPECT_THAT(Refusal(seen), IsBadRequest("not the one that the client saw"));
}

// sandy-init's own check, in a real jail that lacks one part of the boundary.
TEST_F(Confinement, InitRefusesAJailWithAStrayDescriptor) {
  JailPlan plan(jail::JailSpec::GUEST, {"/init"}, {});
  ASSERT_TRUE(plan.Bind(host_->installation.init, "init").ok());
  ASSERT_TRUE(plan.AddProcAndDevices().ok());
  FdPair errors = MakePipe().value();
  for (int fd = 1; fd <= 5; ++fd) plan.PassFd(Duplicate(errors.second.get()).value());
  errors.second.Reset();
  const std::unique_ptr<Jail> jail =
      host_->jailer
          ->Start(host_->jailer->AcquireUid().value(), std::move(plan), {64 * kMiB, 100, 16},
                  std::nullopt)
          .value();
  EXPECT_THAT(ReadAll(errors.first.get(), 1000).value(),
              testing::EndsWith("violation: the open descriptors are not the expected ones\n"));
  EXPECT_EQ(jail->Wait().value(), 4);
}

}  // namespace
}  // namespace sandy

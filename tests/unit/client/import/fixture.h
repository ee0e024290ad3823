// A user's folder with one server in its config, no daemon, and registries that are a table.
#pragma once

#include <deque>
#include <filesystem>
#include <map>

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "client/config/config.h"
#include "client/import/import.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "tests/support/scratch.h"

namespace sandy::importer {

inline constexpr absl::StatusCode kUsage = absl::StatusCode::kInvalidArgument;
inline constexpr absl::StatusCode kRefused = absl::StatusCode::kPermissionDenied;

// Each package is at 2.0.0 on npm and 3.1 on PyPI, unless its name says otherwise.
inline absl::StatusOr<Release> Published(const Package& package) {
  if (package.name == "unpublished" ||
      package.name == (package.is_python ? "only-js" : "only-py")) {
    return absl::NotFoundError("there is no " + package.name);
  }
  if (package.is_python) return Release{"3.1", "py.test"};
  return Release{package.version == "next" ? "3.0.0-rc.1" : "2.0.0", "js.test"};
}

class Imports : public ::testing::Test {
 protected:
  Imports() { Reset(); }

  void Reset() {
    scratch_.Write("home/sandy.json", R"({"mcp_servers": "servers.json",
        "sandbox": {"allowed_network": ["old.test"], "allowed_paths": ["/srv/old"]}})");
    scratch_.Write("home/servers.json", R"({"servers": [
        {"name": "old", "transport": "stdio", "command": ["node"], "env": {"K": "${NEVER_SET}"}, "allowed_tools": ["t"]}]})");
  }

  // Applies it, with a terminal if there are `answers_`. With no document, the flags name the
  // source.
  absl::StatusOr<Outcome> Run(const std::string& document, Flags flags, bool apply = true) {
    if (!document.empty()) flags.source = scratch_.Write("offered.json", document);
    flags.config = scratch_ / "home/sandy.json";
    flags.apply = apply;
    const Ask ask = [this](const std::string& prompt) -> std::optional<std::string> {
      prompts_ += prompt;
      if (answers_.empty()) return std::nullopt;
      std::string answer = answers_.front();
      answers_.pop_front();
      return answer;
    };
    return Import(flags, {.daemon = client::Daemon(scratch_ / "no-daemon.sock"),
                          .ask = answers_.empty() ? Ask() : ask,
                          .find_release = Published});
  }

  // Gives the review, and leaves the new server in `server_`.
  std::string Applied(const std::string& document, const Flags& flags) {
    Reset();
    const absl::StatusOr<Outcome> outcome = Run(document, flags);
    EXPECT_TRUE(outcome.ok()) << outcome.status();
    config_ = config::Load(scratch_ / "home/sandy.json").value();
    server_ = config_.servers.back();
    return outcome.value_or(Outcome()).text;
  }

  void ExpectFailure(const std::string& document, const Flags& flags, absl::StatusCode code,
                     const std::string& why) {
    const std::map<std::string, std::string> before = Home();
    const absl::Status status = Run(document, flags).status();
    EXPECT_EQ(status.code(), code) << status;
    EXPECT_THAT(Message(status), ::testing::HasSubstr(why));
    EXPECT_EQ(Home(), before) << why;
  }

  std::map<std::string, std::string> Home() const {
    std::map<std::string, std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(scratch_ / "home")) {
      files[entry.path()] = ReadFile(entry.path(), kMiB).value_or("a folder");
    }
    return files;
  }

  Scratch scratch_;
  std::deque<std::string> answers_;
  std::string prompts_;
  config::Config config_;
  config::ServerConfig server_;
};

}  // namespace sandy::importer

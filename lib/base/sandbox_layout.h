// What the inside of a sandbox looks like, on every back end.
#pragma once

#include <cstdint>
#include <string>

namespace sandy::guest {

// Paths are relative to the sandbox's root.
inline constexpr const char* kWorkspace = "workspace";
inline constexpr const char* kScripts = "workspace/scripts";
inline constexpr const char* kOutput = "workspace/output";
inline constexpr const char* kHome = "home/sandy";
inline constexpr const char* kInit = "sandy/init";
inline constexpr const char* kNode = "bin/node";
inline constexpr const char* kServer = "sandy/server";
inline constexpr const char* kImageAside = "sandy/image";  // When the host's programs are there.
inline constexpr const char* kGatewayCa = "sandy/ca.pem";

// For shell commands and Python.
inline constexpr const char* kRunner = "sandy/runner";
inline constexpr const char* kCommandFolder = "sandy/bin";  // On PATH. It holds `sandy`.
inline constexpr const char* kPythonModules = "sandy/python";
inline constexpr const char* kShellStartup = "sandy/shell/startup.sh";
// The variable with the loopback port on which sandy-runner listens for the `sandy` command.
inline constexpr const char* kRunnerPortVariable = "SANDY_RUNNER_PORT";

inline std::string Inside(const char* path) { return std::string("/") + path; }

// sandy-init's descriptors, after the standard three.
inline constexpr int kInitChannelFd = 3;
inline constexpr int kProgramChannelFd = 4;
inline constexpr int kInitFdCount = 5;

inline constexpr uint32_t kDnsPort = 53;
inline constexpr uint32_t kHttpsPort = 443;

}  // namespace sandy::guest

#include <malloc.h>

#include <iostream>

#include <CLI/CLI.hpp>
#include <absl/strings/str_cat.h>

#include "client/common/process.h"
#include "client/credentials/background_renewer.h"
#include "lib/base/default_socket.h"
#include "lib/base/version.h"
#include "lib/mcp/stdio_transport.h"
#include "mcp-shim/guide_resources.h"
#include "mcp-shim/service.h"

namespace sandy::shim {
namespace {

// For a client that pipes in its requests and closes stdin at once.
constexpr absl::Duration kEndOfInputGrace = absl::Seconds(3);
// For runs to be cancelled and temporary sessions deleted after a signal.
constexpr absl::Duration kInterruptGrace = absl::Seconds(5);

absl::Status Serve(const std::string& socket, const std::string& config, bool prodisco_names) {
  // Otherwise each thread keeps a heap as large as its largest call, and cannot be made to give
  // all of that back.
  mallopt(M_ARENA_MAX, 1);
  RETURN_IF_ERROR(client::PrepareProcess());
  ASSIGN_OR_RETURN(const auto interrupts, client::Interrupts::Watch(kInterruptGrace));
  return mcp::ServeStdio(
      guides::WithGuides(MakeService(client::Daemon(socket), config, prodisco_names)),
      kEndOfInputGrace, interrupts->token());
}

}  // namespace
}  // namespace sandy::shim

int main(int argc, char** argv) {
  if (const auto code = sandy::client::RunIfBackgroundRenewer(argc, argv)) return *code;
  CLI::App app("Serves Sandy's tools to an MCP client, on stdin and stdout.", "sandy-mcp");
  app.set_version_flag("-V,--version", absl::StrCat("sandy-mcp ", sandy::Version()));
  std::string socket;
  app.add_option(
         "--socket", socket,
         absl::StrCat("sandyd's socket (default: $SANDY_SOCKET, then ", sandy::kDefaultSocket, ")"))
      ->type_name("PATH");
  std::string config;
  app.add_option(
         "-c,--config", config,
         "The config of MCP servers and reports (default: $SANDY_CONFIG, then ./sandy.json)")
      ->type_name("FILE");
  bool prodisco_names = false;
  app.add_flag("--prodisco-names", prodisco_names,
               "List the snippet and search tools as prodisco_runSandbox and prodisco_searchTools");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }

  const absl::Status status = sandy::shim::Serve(socket, config, prodisco_names);
  if (!status.ok()) std::cerr << "error: " << status.message() << '\n';
  return status.ok() ? 0 : 1;
}

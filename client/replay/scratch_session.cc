#include "client/replay/scratch_session.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>

#include <absl/cleanup/cleanup.h>

#include "lib/base/crypto.h"
#include "lib/base/text.h"

namespace sandy::replay {
namespace {

// A session's name has no digits.
std::string ScratchName() {
  std::string name = "replay-";
  for (const char byte : RandomBytes(10)) name += static_cast<char>('a' + (byte & 0x0F));
  return name;
}

}  // namespace

absl::Status WithScratchSession(const client::Daemon& daemon,
                                const std::function<absl::Status(const client::Session&)>& work) {
  namespace fs = std::filesystem;
  // sandyd takes no output folder that has a symlink above it.
  std::error_code error;
  const fs::path temporary = fs::canonical(fs::temp_directory_path(error), error);
  std::string parent = (error ? "/tmp" : temporary) / "sandy-replay-XXXXXX";
  if (mkdtemp(parent.data()) == nullptr) return ErrnoError("make the folder " + parent);
  const absl::Cleanup remove_parent = [&parent] { rmdir(parent.c_str()); };

  v1::CreateSessionRequest request;
  request.set_name(ScratchName());
  request.set_parent_directory(ToValidUtf8(parent));
  ASSIGN_OR_RETURN(const v1::Session record, daemon.CreateSession(request));
  const absl::StatusOr<client::SessionFolder> made =
      client::SessionFolder::Create(record.directory());
  absl::StatusOr<client::SessionFolder> folder =
      made.ok() ? client::SessionFolder::Open(record.directory()) : made.status();
  absl::Status done = folder.ok() ? work({record, *std::move(folder)}) : folder.status();

  // The record goes first, as that ends any run. The files go even if sandyd has gone.
  v1::SessionRequest name;
  name.set_name(record.name());
  done.Update(Annotate(daemon.DeleteSession(name).status(), "delete session " + record.name()));
  if (made.ok()) done.Update(made->Remove());
  return done;
}

}  // namespace sandy::replay

#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/workspace/sessions.h"

namespace sandy::client {

// Synchronizes a session's output folder with sandyd's copy of it. A state file in the session's
// folder (the "note") records each entry's stamps on both sides at the last sync, so only changes
// are transferred, and a change on one side never overwrites a change on the other.
class OutputCopy {
 public:
  static bool IsInUse(const SessionFolder& folder);

  // Waits for any other client that is synchronizing this session.
  static absl::StatusOr<OutputCopy> Open(const Daemon& daemon, const Session& session);

  // Fetches changes from the copy. An entry that fails is a warning, and is tried again next time.
  absl::Status Pull();
  // Sends local changes to the copy. Call Pull first.
  absl::Status Push();
  // Removes from the copy every entry that has been synchronized. Call Pull first.
  absl::Status Release();

  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct Stamps {
    std::string local;
    std::string remote;
    std::string

        // A stamp can miss an edit, so a file is replaced or removed only if it still has this
        // hash.
        hash;
  };

  OutputCopy(const Daemon& daemon, const Session& session, UniqueFd lock, UniqueFd output)
      : daemon_(daemon), session_(session), lock_(std::move(lock)), output_(std::move(output)) {}

  void Load();
  absl::Status Save() const;
  std::string LocalStamp(const std::string& path) const;
  void RemoveWhatIsGone(const v1::CopyListing& listing);
  absl::Status FetchFolder(const std::string& path);
  absl::Status Fetch(const v1::CopyEntry& entry);
  absl::StatusOr<std::string> Download(const std::string& path) const;
  absl::Status SetAside(int parent, const std::string& path);
  absl::Status PushChanges();
  absl::Status Send(const std::string& path, const std::string& local_stamp);
  absl::StatusOr<v1::CopyEntry> Write(const v1::CopyEntry& entry, int content) const;
  absl::Status RemoveRemote(const std::map<std::string, Stamps>& entries);
  absl::Status WarnIfAborted(const absl::Status& status);
  void Warn(std::string warning);

  const Daemon& daemon_;
  const Session& session_;
  UniqueFd lock_;
  UniqueFd output_;
  std::string id_;
  std::map<std::string, Stamps> agreed_;
  std::vector<std::string> warnings_;
};

}  // namespace sandy::client

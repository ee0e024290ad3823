#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/workspace/sessions.h"

namespace sandy::client {

// Keeps a session's output folder and sandyd's copy of it in step. A note in the session's folder
// says how each entry stood on both sides when they last agreed, so only what has changed moves,
// and a change on one side is never lost to a change on the other.
class OutputCopy {
 public:
  static bool IsInUse(const SessionFolder& folder);

  // Waits for any other client that is at work on this session's.
  static absl::StatusOr<OutputCopy> Open(const Daemon& daemon, const Session& session);

  // From the copy. What cannot be fetched is a warning, and is tried again next time.
  absl::Status Pull();
  // To the copy, after Pull.
  absl::Status Push();
  // Removes from the copy all that is here, after Pull.
  absl::Status Release();

  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  struct Stamps {
    std::string local;
    std::string remote;
    std::string
        hash;  // Stamps can miss an edit, so a file is replaced or removed only if it has this.
  };

  OutputCopy(const Daemon& daemon, const Session& session, UniqueFd lock, UniqueFd output)
      : daemon_(daemon), session_(session), lock_(std::move(lock)), output_(std::move(output)) {}

  void Load();
  absl::Status Save() const;
  std::string LocalStamp(const std::string& path) const;
  void RemoveWhatIsGone(const v1::CopyListing& listing);
  absl::Status Fetch(const v1::CopyEntry& entry);
  absl::StatusOr<std::string> Download(const std::string& path) const;
  absl::Status SetAside(int parent, const std::string& path);
  absl::Status PushChanges();
  absl::Status Send(const std::string& path, const std::string& local_stamp);
  absl::StatusOr<v1::CopyEntry> Write(const v1::CopyEntry& entry, int content) const;
  absl::Status RemoveRemote(const std::map<std::string, Stamps>& entries);
  absl::Status Tolerate(const absl::Status& status);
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

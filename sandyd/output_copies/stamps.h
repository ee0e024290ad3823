#pragma once

#include <sys/stat.h>

#include <map>
#include <string>

#include <absl/time/time.h>

namespace sandy {

// A stamp tells a client whether an entry of a copy has changed. A file's stamp holds its ctime,
// the only timestamp that a script cannot set. A change of owner moves the ctime too, so this class
// remembers the one from before. To forget is harmless: the client then fetches the file again, and
// finds that it is the same. Not thread-safe.
class CopyStamps {
 public:
  std::string Of(const struct stat& info) const;

  // Keeps a file's stamp as it was, until the file next changes.
  void NoteOwnerChange(const struct stat& before, const struct stat& after);

 private:
  struct Ctimes {
    absl::Time actual;
    absl::Time stamped;
  };

  absl::Time StampedCtime(const struct stat& info) const;

  std::map<ino_t, Ctimes> ctimes_;
};

}  // namespace sandy

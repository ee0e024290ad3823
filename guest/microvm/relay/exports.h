#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/strings/string_view.h>

#include "lib/base/fd.h"

namespace sandy::vm {

// The part of a file tree that a guest may reach, and the FUSE node ids of its entries. An id
// stands for a path, which is resolved again on each use, with no link followed. So a folder that
// is mounted later is seen, and no link leads out.
class Exports {
 public:
  static constexpr uint64_t kRoot = 1;

  // `paths` are relative to `root`.
  Exports(UniqueFd root, std::vector<std::string> paths);

  // Arguments for the *at system calls. If the path is unknown or not allowed, `folder` is invalid,
  // so those calls fail.
  struct ResolvedPath {
    std::string path;
    UniqueFd folder;
    std::string name;
  };
  enum class Need {
    kLook,    // As kOpen, or a folder above an export.
    kOpen,    // An export, or what lies beneath one.
    kChange,  // Only what lies beneath one.
  };
  ResolvedPath Find(uint64_t node, Need need) const;
  ResolvedPath Find(uint64_t parent, absl::string_view name, Need need) const;

  // FUSE's lookup count: an id stays valid until the guest has forgotten it as many times as it was
  // returned.
  uint64_t Remember(const std::string& path);
  void Forget(uint64_t node, uint64_t times);

  void NoteRemoval(const std::string& path);
  void NoteRename(const std::string& from, const std::string& to);

 private:
  struct Node {
    std::optional<std::string> path;  // None once it has been removed.
    uint64_t lookup_count = 0;
  };

  bool Allows(const std::string& path, Need need) const;
  ResolvedPath Walk(std::string path, Need need) const;

  UniqueFd root_;
  std::vector<std::string> paths_;
  std::map<uint64_t, Node> nodes_ = {{kRoot, {""}}};
  std::map<std::string, uint64_t> numbers_;
  uint64_t next_ = kRoot + 1;
};

}  // namespace sandy::vm

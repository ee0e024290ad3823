#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "guest/microvm/relay/exports.h"

namespace sandy::vm {

// Answers the FUSE requests of a guest's kernel, with the rights of the sandbox that it runs in.
//
// It does not use libfuse, which trusts the kernel: libfuse does not check lengths, and treats
// handles as pointers. Here every length is checked, and every handle is a key into a map.
class FileServer {
 public:
  explicit FileServer(Exports exports) : exports_(std::move(exports)) {}

  // Some requests have no reply.
  std::optional<std::string> Answer(absl::string_view message);

 private:
  class Request;
  struct Handle {
    uint64_t node;
    UniqueFd fd;
    std::vector<std::string> names;  // Of a folder.
  };

  // Each appends to `reply_`, and gives zero or an errno.
  int Dispatch(Request& request);
  int Initialise(Request& request);
  int AppendEntry(const Exports::ResolvedPath& place);
  int GetAttributes(uint64_t node);
  int SetAttributes(Request& request);
  int ReadLink(uint64_t node);
  int MakeFolder(Request& request);
  int Remove(Request& request, int flags);
  int Rename(Request& request);
  int Create(Request& request);
  int OpenFile(uint64_t node, uint32_t flags);
  int OpenFolder(uint64_t node);
  int Read(Request& request);
  int Write(Request& request);
  int ReadFolder(Request& request);
  int DescribeFileSystem(uint64_t node);
  void ForgetMany(Request& request);

  int Keep(Handle handle);
  int FdOf(uint64_t handle) const;
  template <typename Part>
  int Append(const Part& part);

  Exports exports_;
  std::map<uint64_t, Handle> handles_;
  uint64_t next_handle_ = 1;
  std::string reply_;
};

}  // namespace sandy::vm

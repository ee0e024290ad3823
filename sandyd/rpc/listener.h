#pragma once

#include <memory>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace sandy {

// The listening socket. Anyone may connect to it; the policy decides the rest.
class Listener {
 public:
  // Takes systemd's socket if there is one, and otherwise binds `path`. It changes the umask for a
  // moment, so no other thread may be running.
  static absl::StatusOr<std::unique_ptr<Listener>> Open(const std::string& path);

  // `own_path` is removed on destruction, unless it is empty.
  Listener(UniqueFd socket, std::string own_path)
      : socket_(std::move(socket)), own_path_(std::move(own_path)) {}
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener();

  int fd() const { return socket_.get(); }

 private:
  const UniqueFd socket_;
  const std::string own_path_;
};

}  // namespace sandy

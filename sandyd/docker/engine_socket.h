#pragma once

#include <string>
#include <utility>

#include <absl/time/time.h>
#include <boost/asio/buffer.hpp>
#include <boost/beast/core/buffers_range.hpp>
#include <boost/system/error_code.hpp>

#include "lib/base/fd.h"
#include "lib/base/status.h"

namespace sandy::docker {

// A connection to an engine that runs as root, in the form of a synchronous stream for Boost.Beast.
// All reads and writes share one deadline, which Asio's own synchronous sockets cannot offer.
class EngineSocket {
 public:
  using Error = boost::system::error_code;

  // UNAVAILABLE if nothing listens at `path`, or if the listener is not root.
  static absl::StatusOr<EngineSocket> Connect(const std::string& path, absl::Time deadline);

  // NOLINTBEGIN(readability-identifier-naming): Beast requires these names.
  template <typename Buffers>
  size_t read_some(const Buffers& buffers, Error& error) {
    error.clear();
    for (const boost::asio::mutable_buffer buffer : boost::beast::buffers_range_ref(buffers)) {
      if (buffer.size() > 0) return Receive(buffer, error);
    }
    return 0;
  }

  template <typename Buffers>
  size_t write_some(const Buffers& buffers, Error& error) {
    error.clear();
    for (const boost::asio::const_buffer buffer : boost::beast::buffers_range_ref(buffers)) {
      if (buffer.size() > 0) return Send(buffer, error);
    }
    return 0;
  }

  // Beast checks that the forms that throw are declared. Sandy never calls them.
  template <typename Buffers>
  size_t read_some(const Buffers& buffers);
  template <typename Buffers>
  size_t write_some(const Buffers& buffers);
  // NOLINTEND(readability-identifier-naming)

 private:
  EngineSocket(UniqueFd socket, absl::Time deadline)
      : socket_(std::move(socket)), deadline_(deadline) {}

  size_t Receive(boost::asio::mutable_buffer buffer, Error& error) const;
  size_t Send(boost::asio::const_buffer buffer, Error& error) const;

  UniqueFd socket_;
  absl::Time deadline_;
};

}  // namespace sandy::docker

#include "sandyd/runs/output_file.h"

#include <endian.h>

#include "lib/base/channel.h"
#include "lib/base/file.h"
#include "lib/base/limits.h"

namespace sandy {
namespace {

constexpr size_t kMaxChunkBytes = 64 * kKiB;

}  // namespace

absl::Status AppendOutput(int file, v1::Output::Stream stream, absl::string_view data) {
  for (size_t at = 0; at < data.size(); at += kMaxChunkBytes) {
    v1::Output chunk;
    chunk.set_stream(stream);
    chunk.set_data(std::string(data.substr(at, kMaxChunkBytes)));
    RETURN_IF_ERROR(
        Annotate(WriteAll(file, Channel::Frame(chunk)), "cannot keep the run's output"));
  }
  return absl::OkStatus();
}

absl::Status ReadOutput(int file, uint64_t& offset,
                        const std::function<bool(const v1::Output&)>& visit) {
  const auto read_whole = [file](void* data, size_t size, uint64_t at) {
    return pread(file, data, size, static_cast<off_t>(at)) == static_cast<ssize_t>(size);
  };
  // A short read is a chunk still being written, or one that a crash cut off.
  for (uint32_t length = 0; read_whole(&length, sizeof length, offset);) {
    length = le32toh(length);
    if (length > 2 * kMaxChunkBytes) return absl::DataLossError("the run's output is damaged");
    std::string frame(length, '\0');
    if (!read_whole(frame.data(), length, offset + sizeof length)) break;
    v1::Output chunk;
    if (!chunk.ParseFromString(frame)) return absl::DataLossError("the run's output is damaged");
    offset += sizeof length + length;
    if (!visit(chunk)) return absl::CancelledError("the client left");
  }
  return absl::OkStatus();
}

}  // namespace sandy

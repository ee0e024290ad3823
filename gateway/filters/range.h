// Requests for a part of a file. A secret can straddle the part's edge, so the gateway fetches more
// on both sides, masks that, and cuts the extra off. It fetches the start of the file first,
// because only that shows the file's encoding and column names.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "gateway/http/message.h"
#include "lib/base/status.h"

namespace sandy::gateway {

// Both ends are included, as in HTTP.
struct ByteRange {
  uint64_t first;
  uint64_t last;
};

struct ContentRange {
  static std::optional<ContentRange> Parse(const Headers& reply);

  ByteRange range;
  uint64_t file_size;
};

// Plans the sequence of upstream requests that serves one range request from a script.
class RangeFetch {
 public:
  // Nothing if the request is for a whole body. `has_parts` says that partNumber selects a range
  // too.
  static absl::StatusOr<std::optional<RangeFetch>> For(const Request& request, bool has_parts);

  // What to send next.
  Request NextRequest() const;

  // Whether this reply is the one to relay to the script. If not, pass it to Learn.
  bool IsFinal(int status, const Headers& reply) const;
  // Whether Learn needs the body, which is then short.
  bool WantsBody() const { return step_ == Step::kFileStart; }
  absl::Status Learn(int status, const Headers& reply, std::string body);

  // How to turn a final reply of 206 into the one that was asked for.
  struct Cut {
    uint64_t skip;
    ContentRange wanted;
    bool is_whole;  // Nothing is cut off.
  };
  absl::StatusOr<Cut> CutOf(const Headers& reply) const;

  // For a reply that starts in the middle of the file.
  const std::optional<std::string>& file_start() const { return file_start_; }
  // The header that S3 sends only with a numbered part, or an empty one.
  const std::string& parts_count() const { return parts_count_; }

 private:
  enum class Step { kFileStart, kPartBounds, kWithOverlap, kAsAsked };

  explicit RangeFetch(Request request) : asked_(std::move(request)) {}
  ByteRange WithOverlap() const;

  Request asked_;
  Step step_ = Step::kFileStart;
  std::optional<ByteRange> wanted_;
  std::optional<uint64_t> suffix_;  // For "the last so many bytes", until the size is known.
  std::optional<std::string> file_start_;
  std::string etag_;
  std::string parts_count_;
};

}  // namespace sandy::gateway

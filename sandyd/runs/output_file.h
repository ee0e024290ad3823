// What a run printed, kept on disk so that no reader, however slow, holds up the script or the
// daemon's memory. The file is a sequence of sandy.v1.Output, each framed as on a Channel.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "lib/base/fd.h"
#include "lib/base/status.h"
#include "sandy/v1/sandy.pb.h"

namespace sandy {

absl::Status AppendOutput(int file, v1::Output::Stream stream, absl::string_view data);

// Passes on each whole chunk from `offset`, which it advances. CANCELLED if `visit` returns false.
absl::Status ReadOutput(int file, uint64_t& offset,
                        const std::function<bool(const v1::Output&)>& visit);

}  // namespace sandy

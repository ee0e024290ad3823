// Masking for sandyd, which must not itself search what a script or a server wrote.
#pragma once

#include <vector>

#include "lib/base/fd.h"
#include "sandy/internal/gateway.pb.h"

namespace sandy::gateway {

// `fds` came with the request.
TextsMasked AnswerMaskTexts(const MaskTexts& request, const std::vector<UniqueFd>& fds);

}  // namespace sandy::gateway

#include "lib/base/version.h"

namespace sandy {

absl::string_view Version() { return SANDY_VERSION; }

}  // namespace sandy

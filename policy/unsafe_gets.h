// Paths at which a well-known server does more for a GET than a reader's grant should allow.
#pragma once

#include <absl/strings/string_view.h>

namespace sandy::policy {

// What a GET of `path` is known to do, such as "changes the server", or empty. Only the end of the
// path counts, since a server can be mounted under any prefix.
absl::string_view HarmOfGet(absl::string_view path);

}  // namespace sandy::policy

#include "sandyd/image/image.h"

#include <vector>

#include <absl/strings/str_cat.h>

#include "lib/base/file.h"

namespace sandy {

absl::Status BindImageRoot(const std::string& root, JailPlan& plan) {
  ASSIGN_OR_RETURN(const UniqueFd folder, Open(root, O_PATH | O_DIRECTORY));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(folder.get()));
  for (const std::string& name : names) {
    RETURN_IF_ERROR(plan.Bind(absl::StrCat(root, "/", name), name));
  }
  return absl::OkStatus();
}

}  // namespace sandy

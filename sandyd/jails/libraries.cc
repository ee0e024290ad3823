#include "sandyd/jails/libraries.h"

#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>

#include "lib/base/file.h"
#include "lib/base/limits.h"
#include "lib/base/process.h"

namespace sandy {

absl::StatusOr<std::map<std::string, std::string>> FindLibraries(const std::string& program) {
  ASSIGN_OR_RETURN(const UniqueFd null, Open("/dev/null", O_RDWR));
  ASSIGN_OR_RETURN(FdPair output, MakePipe());
  ASSIGN_OR_RETURN(const Process loader,
                   Process::Spawn({program}, {"LD_TRACE_LOADED_OBJECTS=1"},
                                  {null.get(), output.second.get(), null.get()}));
  output.second.Reset();
  ASSIGN_OR_RETURN(const std::string listing, ReadAll(output.first.get(), 1 * kMiB));

  // "libc.so.6 => /lib/libc.so.6 (0x...)", or "/lib64/ld-linux.so.2 (0x...)" for the loader, whose
  // path is fixed in the program.
  std::map<std::string, std::string> libraries;
  for (absl::string_view line : absl::StrSplit(listing, '\n')) {
    line = absl::StripAsciiWhitespace(line.substr(0, line.rfind(" (0x")));
    const auto [name, path] = std::pair<std::string, std::string>(absl::StrSplit(line, " => "));
    if (path == "not found") {
      return absl::NotFoundError(
          absl::StrCat(program, " needs ", name, ", which is not installed"));
    }
    if (absl::StartsWith(name, "/")) {
      libraries[name.substr(1)] = name;
    } else if (!path.empty()) {
      libraries["lib/" + name] = path;
    }
  }
  return libraries;
}

}  // namespace sandy
